"""A flight of many small clips through a real browser: the crew's clicks, and the wait at the end.

    python -m benchmarks.flight [--clips 200] [--mbit-s 2]

The link is slowed by the browser. The floor is the time that the clips' bytes need on it.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from playwright.sync_api import expect, sync_playwright

from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.telemetry import srt
from ml.simulation.video import write_clip
from tests.support.live import serving

ORDER = ["1A", "1B", "2A", "2B"]
CLIP_S, DISTINCT_CLIPS = 5, 4
COUNT_INPUT = """for (const kind of ["click", "change"]) addEventListener(kind, ({target}) => {
  const isTyping = target.matches("input:not([type=checkbox], [type=file])");
  if (kind === "change" ? isTyping : !target.files) counted(kind);
}, true);"""


def latitude_of(tower: int) -> float:
    return 27.0001234 + 0.003 * tower


def write_card(folder: Path, clips: int, began: datetime) -> int:
    """Gives the bytes of video. A padding atom makes each copy of a clip a different file."""
    folder.mkdir()
    videos = []
    for seed in range(DISTINCT_CLIPS):
        areas_px = spot_areas_px(0.05 * (seed + 1), 85, CLIP_S, seed=seed) / 9
        write_clip(path := folder / "DJI_0001.MP4", areas_px, seed=seed, size=(240, 192))
        videos.append(path.read_bytes())
    for number in range(clips):
        path = folder / f"DJI_{number + 1:04}.MP4"
        path.write_bytes(videos[number % DISTINCT_CLIPS] + b"\0\0\0\x0cfree" + number.to_bytes(4))
        place = (latitude_of(number // len(ORDER)), 85.2, 25)
        telemetry = srt([place] * CLIP_S, began + timedelta(seconds=30 * number))
        path.with_suffix(".SRT").write_bytes(telemetry)
    return sum(path.stat().st_size for path in folder.glob("*.MP4"))


def run(folder: Path, clips: int, mbit_s: float) -> dict[str, float]:
    began = datetime.now(ZoneInfo("Asia/Kathmandu")) - timedelta(hours=10)
    size_bytes = write_card(folder / "card", clips, began)
    register = "line,tower,string,latitude,longitude\n" + "".join(
        f"Coast,T{tower + 1},{string},{latitude_of(tower)},85.2\n"
        for tower in range(clips // len(ORDER))
        for string in ORDER
    )
    with serving(folder) as server, server.api() as api, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(600_000)
        server.make_first_admin(page)
        api.post("/assets/import", content=register).raise_for_status()
        page.goto(f"{server.url}/flights")
        inputs: list[str] = []
        page.expose_function("counted", inputs.append)
        page.add_init_script(COUNT_INPUT)
        page.reload()
        answered_at: list[float] = []
        page.on(
            "response",
            lambda got: got.request.method == "PATCH" and answered_at.append(time.monotonic()),
        )
        link = {"offline": False, "latency": 50, "downloadThroughput": mbit_s * 125_000}
        link["uploadThroughput"] = link["downloadThroughput"]
        page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", link)

        page.get_by_role("link", name="New flight").click()
        page.get_by_label("Filming began at").fill(f"{began:%Y-%m-%dT%H:%M}")
        page.get_by_label("Humidity, %").fill("85")
        page.get_by_label("Shooting order").fill(", ".join(ORDER))
        page.get_by_label("As usual").check()
        page.get_by_role("button", name="Next").click()
        page.wait_for_url(re.compile(r"/flights/\d"))
        with page.expect_file_chooser() as chooser:
            page.get_by_text("Choose a folder").click()
        chooser.value.set_files(folder / "card")
        dropped_at = time.monotonic()
        page.get_by_role("button", name=f"Confirm {clips} clips as shown").click()
        expect(page.locator("[data-ready]")).to_have_count(0, timeout=600_000)
        confirmed_at = time.monotonic()
        while len(answered_at) < clips:
            page.wait_for_timeout(50)
        while api.get("/flights/1").json()["summary"]["stages"] != {"done": clips}:
            time.sleep(0.5)
        graded_at = time.monotonic()
        rows = api.get("/flights/1/clips").json()["items"]
    truth = [(f"T{at // len(ORDER) + 1}", ORDER[at % len(ORDER)]) for at in range(clips)]
    return {
        "clips": clips,
        "video_mb": size_bytes / 1e6,
        "clicks": inputs.count("click"),
        "fields_typed": inputs.count("change"),
        "tagged_right": sum(
            (row["tower"], row["string"]) == tag for row, tag in zip(rows, truth, strict=True)
        ),
        "free_to_walk_away_after_s": confirmed_at - dropped_at,
        "last_byte_after_s": answered_at[-1] - dropped_at,
        "link_floor_s": size_bytes / (mbit_s * 125_000),
        "wait_after_last_byte_s": graded_at - answered_at[-1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=200, help=f"A multiple of {len(ORDER)}.")
    parser.add_argument("--mbit-s", type=float, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = run(Path(folder), given.clips, given.mbit_s)
    print(json.dumps({name: round(value, 1) for name, value in found.items()}, indent=1))


if __name__ == "__main__":
    main()
