"""The new spur's first flight. One tower waits to be confirmed, and one is a folder to drop."""

import hashlib
from datetime import timedelta
from pathlib import Path

from app.assets import register
from app.core import clock
from app.core.site import Site
from app.core.storage import Checksummed, put_bytes
from app.recordings.flights import clips, service
from app.recordings.flights.schemas import FileIn, FlightIn
from app.recordings.flights.telemetry import read_track
from app.recordings.service import original_key
from cli.demo.utility import CAMERAS, DRONE, SPUR
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.telemetry import srt
from ml.simulation.video import write_clip

LINE, HUMIDITY_PCT, CLIP_S = SPUR.name, 86, 5
FILMED = (("T1", 0.05), ("T1", 0.09), ("T1", 0.07), ("T2", 0.08), ("T2", 0.12))


def build(site: Site, folder: Path) -> None:
    folder.mkdir()
    flown_at = clock.now().replace(second=0, microsecond=0) - timedelta(hours=2)
    typed = FlightIn(
        line=LINE,
        setup=DRONE,
        crew="Drone team",
        shooting_order=["A", "B", "C"],
        flown_at=flown_at,
        humidity_pct=HUMIDITY_PCT,
        as_usual=True,
    )
    with site.write() as db:
        flight = service.start(db, typed)
        for number, (name, esdd_mg_cm2) in enumerate(FILMED, 1):
            tower, path = register.find_tower(db, LINE, name), folder / f"DJI_{number:04}.MP4"
            areas_px = spot_areas_px(
                esdd_mg_cm2, HUMIDITY_PCT, CLIP_S, seed=number, instrument=CAMERAS[DRONE]
            )
            write_clip(path, areas_px / 4, seed=number, size=(360, 288))
            place = (tower.latitude or 0, tower.longitude or 0, 25)
            telemetry = srt([place] * CLIP_S, flown_at + timedelta(minutes=number))
            if name != FILMED[0][0]:
                path.with_suffix(".SRT").write_bytes(telemetry)
                continue
            data = path.read_bytes()
            path.unlink()
            file = Checksummed(hashlib.sha256(data).hexdigest(), len(data))
            put_bytes(site.storage, original_key(file.sha256), data)
            service.set_track(db, flight.id, path.name, read_track(telemetry))
            (clip,) = clips.announce(
                db, flight.id, [FileIn(filename=path.name, size_bytes=len(data))]
            )
            clips.arrive(db, clip.id, file)
