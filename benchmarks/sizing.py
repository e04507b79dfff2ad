"""What one string, recording and assessment cost: `python -m benchmarks.sizing`."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks import large_sites, leakage, uv_speed
from ml.measurements import store as measurement_store
from ml.reading.files import measure
from ml.reading.options import ReadingOptions
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support.servers import postgres

TABLES = {
    "string": ("strings", "conditions", "savings"),
    "recording": ("recordings", "measurements", "originals"),
    "assessment": ("assessments",),
    "wash": ("washes",),
}


def _database_costs(folder: Path) -> Iterator[tuple[str, str]]:
    district = large_sites.build_district(folder)
    a_row = "SELECT pg_total_relation_size('{0}') / count(*) FROM {0}"
    with (
        postgres() as (_, server),
        closing(large_sites.open_site(district, f"{server}/postgres")) as site,
    ):
        large_sites.fill(site, 10_000)
        for noun, names in TABLES.items():
            with site.read() as db:
                size = sum(db.scalar(sa.text(a_row.format(name))) for name in names)
            yield f"Each {noun} in PostgreSQL, with its indexes", f"{size / 1000:.1f} kB"


def _measuring_cost(path: Path) -> str:
    measure(path, ReadingOptions())  # A worker has its libraries loaded.
    started = time.process_time()
    rows = measure(path, ReadingOptions()).measurement
    cpu_s, kept_kb = time.process_time() - started, len(measurement_store.to_bytes(rows)) / 1000
    original_mb = path.stat().st_size / 1e6
    return f"{cpu_s:.2f} s of CPU; original {original_mb:.1f} MB, measurement {kept_kb:.0f} kB"


def costs(folder: Path) -> Iterator[tuple[str, str]]:
    for name, size in uv_speed.SIZES.items():
        areas_px = spot_areas_px(0.1, 85, 10, seed=1)
        write_clip(clip := folder / "clip.mp4", areas_px, seed=1, size=size, noise=3)
        yield f"Measuring a 10 s {name} clip", _measuring_cost(clip)
    leakage.write_tdms(current := folder / "current.tdms", 1)
    yield "Measuring an hour of current at 5 kHz", _measuring_cost(current)
    yield from _database_costs(folder)


if __name__ == "__main__":
    print("| Item | Cost |\n|---|---|")
    with TemporaryDirectory() as scratch:
        for item, cost in costs(Path(scratch)):
            print(f"| {item} | {cost} |", flush=True)
