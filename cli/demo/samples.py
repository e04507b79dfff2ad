"""Simulated files: some go through the workers as the demo starts, and some are left to try."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np

from app.core import clock
from app.core.site import Site
from app.core.storage import Checksummed, scratch
from app.recordings import service as recordings
from app.recordings.models import HumiditySource
from app.recordings.schemas import Upload
from cli.demo.utility import CAMERAS, CEMENT, COAST, DRONE, POORLY_WASHED_TOWER, SENSOR
from ml.simulation.current import current_blocks_ma, log_measurement
from ml.simulation.current_files import write_csv, write_tdms
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip

HUMIDITY_PCT = 85


def _clip(esdd_mg_cm2: float, seed: int, path: Path) -> None:
    areas_px = spot_areas_px(esdd_mg_cm2, HUMIDITY_PCT, 6, seed=seed, instrument=CAMERAS[DRONE])
    write_clip(path, areas_px, seed=seed)


def _current(esdd_mg_cm2: float, seed: int, path: Path) -> None:
    writer = write_csv if path.suffix == ".csv" else write_tdms
    writer(path, current_blocks_ma(esdd_mg_cm2, HUMIDITY_PCT, 60, seed=seed))


def _flashover_log(path: Path) -> None:
    """An hour of rising peaks, after which the circuit trips."""
    peaks_ma = log_measurement(0.4, 95, 3600, seed=5).current_ma
    logged = np.concatenate([peaks_ma * np.linspace(0.3, 2, peaks_ma.size), np.zeros(600)])
    table = np.column_stack([np.arange(logged.size), logged])
    np.savetxt(path, table, "%g", ",", header="time_s,peak_ma", comments="")


UPLOADS: tuple[tuple[str, int, str, str, str, Callable[[Path], None]], ...] = (
    (COAST.name, POORLY_WASHED_TOWER, "B", DRONE, "simulated-clip.mp4", partial(_clip, 0.19, 1)),
    (CEMENT.name, 10, "C", SENSOR, "simulated-current.tdms", partial(_current, 0.11, 2)),
    (COAST.name, POORLY_WASHED_TOWER, "C", SENSOR, "simulated-trip.csv", _flashover_log),
)


def upload_some(site: Site) -> None:
    for line, tower, string, setup, filename, make in UPLOADS:
        with scratch(site.storage) as folder:
            folder.mkdir()
            make(path := folder / filename)
            file = Checksummed(hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_size)
            site.storage.put_file(recordings.original_key(file.sha256), path)
        upload = Upload(
            line=line,
            tower=f"T{tower}",
            string=string,
            filename=filename,
            setup=setup,
            captured_at=clock.now().replace(second=0, microsecond=0) - timedelta(hours=3),
            humidity_pct=HUMIDITY_PCT,
            humidity_source=HumiditySource.TOWER,
            energised=True,
            distance_m=8 if setup == DRONE else None,
            undersides_seen=True if setup == DRONE else None,
        )
        with site.write() as db:
            recordings.add(db, upload, file)


def write(folder: Path) -> None:
    """Each name gives the humidity to enter and the ESDD simulated. Clips are the drone's."""
    folder.mkdir()
    for seed, (make, esdd_mg_cm2, suffix) in enumerate(
        (
            (_clip, 0.045, "mp4"),
            (_clip, 0.2, "mp4"),
            (_current, 0.08, "csv"),
            (_current, 0.16, "tdms"),
        ),
        start=10,
    ):
        name = f"simulated-esdd-{esdd_mg_cm2}-humidity-{HUMIDITY_PCT}.{suffix}"
        make(esdd_mg_cm2, seed, folder / name)
