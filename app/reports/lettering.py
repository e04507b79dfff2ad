"""PDFs in which a letter that no font has is spelt out, where typst would print a blank box."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import typst
from pydantic_core import from_json, to_json

from app.core.pdf import typeset
from app.core.settings import Settings

NOTICE = (
    "[U+…] stands for a letter that no installed font has. "
    "Add a font to the folder named by CREEPAGE_FONTS_DIR."
)


def _takes_ink(letter: str) -> bool:
    invisible = unicodedata.category(letter) in ("Cf", "Zs", "Zl", "Zp")
    return not (invisible or unicodedata.name(letter, "").startswith("VARIATION SELECTOR"))


def unprintable(settings: Settings, letters: Collection[str]) -> set[str]:
    """Typst reports such letters only under PDF/A, so each gets a line in a trial document."""
    tried = sorted(letter for letter in letters if not letter.isascii() and _takes_ink(letter))
    if not tried:
        return set()
    lines = "".join(f'#"\\u{{{ord(letter):x}}}" \\\n' for letter in tried)
    fonts: list[Any] = [str(settings.fonts_dir)] if settings.fonts_dir else []
    try:
        typst.compile(
            f"#set document(date: datetime.today())\n{lines}".encode(),
            font_paths=fonts,
            pdf_standards=["a-2b"],
        )
    except typst.TypstError as error:
        named = re.findall(r"could not be displayed[^\n]*\n[^\n]*\.typ:(\d+):", error.diagnostic)
        return {tried[int(line) - 2] for line in named}
    return set()


def document(settings: Settings, template: str, data: dict[str, Any]) -> bytes:
    text = to_json(data).decode()
    missing = unprintable(settings, set(text))
    spelt = text.translate({ord(letter): f"[U+{ord(letter):04X}]" for letter in missing})
    notice = NOTICE if missing else None
    return typeset(settings, f"reports/{template}.typ", from_json(spelt) | {"notice": notice})
