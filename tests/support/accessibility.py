"""axe-core's findings on the page in hand."""

import os
from functools import cache
from pathlib import Path

import pytest

AXE = Path(__file__).resolve().parents[2] / "node_modules/axe-core/axe.min.js"
OF_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable", "target-size"]
"""The rules whose outcome can change with the colours or the width."""

# A long list's later rows are made like its first ones, and would take most of the time.
_RUN = """async (options) => {
  const repeats = ["tbody tr:nth-child(n + 7)", ".opblock-tag-section ~ *", "option"];
  const { violations } = await axe.run({ exclude: repeats }, { resultTypes: [], ...options });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 150)}`);
}"""


@cache
def _source():
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is missing: run ./check")
    return AXE.read_text(encoding="utf-8")


def serious_findings(page, only=None):
    if not page.evaluate("'axe' in window"):
        page.evaluate(_source())  # The content policy would refuse a script tag.
    return page.evaluate(_RUN, {"runOnly": only} if only else {})


def sideways_scroll_px(page):
    """Charts take a frame to follow a new width."""
    return page.evaluate("""async () => {
      for (const frame of [1, 2]) await new Promise(requestAnimationFrame);
      return document.documentElement.scrollWidth - document.documentElement.clientWidth;
    }""")
