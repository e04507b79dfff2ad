"""Every page and API call at 1,000 and at 100,000 strings, on SQLite and PostgreSQL.

The application answers one caller at a time, in this process. Calls that miss a target are named
on standard error.
"""

import statistics
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psycopg

from app.core import jobs
from app.core.site import Site
from app.main import create_app
from app.recordings import service as recordings
from benchmarks import calls, large_sites
from benchmarks.calls import Call, Cost
from benchmarks.table import Row, within
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support.servers import postgres
from tests.support.sites import Utility
from workers.embedded import running_jobs

SMALL, LARGE, LIMIT_MS, BACKLOG = 1000, 100_000, 200, 80


def _typical(site: Site, call: Call) -> Cost:
    """The median of three, or the slower of two that both take too long for noise to matter."""
    costs = [calls.cost(site, call) for _ in range(2)]
    if min(cost.seconds for cost in costs) < 2 * LIMIT_MS / 1000:
        costs.append(calls.cost(site, call))
    return sorted(costs, key=lambda cost: cost.seconds)[1]


def _p95_row(work: str, seconds: list[float]) -> Row:
    return within(work, 1000 * np.quantile(seconds, 0.95), "the limit", LIMIT_MS, 1, "ms")


@contextmanager
def _grading(utility: Utility, video: bytes) -> Iterator[None]:
    for number in range(BACKLOG):
        clip = video + b"\0\0\0\x0cfree" + number.to_bytes(4)
        utility.upload(clip, filename="clip.mp4", tower="T3").raise_for_status()
    with running_jobs(utility.site):
        yield
        with utility.site.read() as db:
            assert recordings.GRADE_JOB in jobs.pending_kinds(db), "Grading ended too soon."


def _rows_of(database: str, sites: list[Site], video: bytes) -> Iterator[Row]:
    utilities = [Utility(site, create_app(site), None) for site in sites]
    on_small, on_large = (calls.reads(each) | calls.writes(each) for each in utilities)
    pairs = {
        name: (_typical(sites[0], on_small[name]), _typical(sites[1], call))
        for name, call in on_large.items()
    }
    assert all(large.status < 500 for _, large in pairs.values())
    pairs = {name: pair for name, pair in pairs.items() if pair[1].status < 400}
    ratios = {name: large.seconds / small.seconds for name, (small, large) in pairs.items()}
    for name, (small, large) in pairs.items():
        if ratios[name] > 2 or large.seconds > LIMIT_MS / 1000 or large.queries > small.queries:
            figures = (f"{1000 * c.seconds:.0f} ms in {c.queries} queries" for c in (small, large))
            print(f"{database} {name}:", " to ".join(figures), file=sys.stderr)

    def scaling(work: str, small_s: float, large_s: float) -> Row:
        return within(
            f"{database}: {work}", 1000 * large_s, "1,000 strings", 1000 * small_s, 2, "ms"
        )

    def counted(work: str, missing: int) -> Row:
        share, every = missing / len(pairs), f"{len(pairs)} calls"
        return Row(f"{database}: {work}", str(missing), every, share, "none", not missing)

    medians = (statistics.median(pair[at].seconds for pair in pairs.values()) for at in (0, 1))
    worst = max(ratios, key=ratios.get)
    yield scaling("median call at 100,000 strings", *medians)
    yield scaling(f"the call that slows most, `{worst}`", *(c.seconds for c in pairs[worst]))
    yield counted("calls over twice as slow", sum(ratio > 2 for ratio in ratios.values()))
    yield counted("calls with more queries", sum(b.queries > a.queries for a, b in pairs.values()))
    yield _p95_row(f"{database}: 95th percentile", [large.seconds for _, large in pairs.values()])
    with _grading(utilities[1], video):
        busy_s = [calls.cost(sites[1], on_large[name]).seconds for name in pairs]
    yield _p95_row(f"{database}: 95th percentile while video is graded", busy_s)


def rows() -> list[Row]:
    found = []
    with TemporaryDirectory() as name, postgres() as (_, server), ThreadPoolExecutor(2) as pool:
        district = large_sites.build_district(folder := Path(name))
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            for size in (SMALL, LARGE):
                connection.execute(f"CREATE DATABASE site{size}")
        stems = {"SQLite": f"sqlite:///{folder}/site", "PostgreSQL": f"{server}/site"}
        opened = {
            database: [large_sites.open_site(district, f"{stem}{size}") for size in (SMALL, LARGE)]
            for database, stem in stems.items()
        }
        filling = pool.map(large_sites.fill, chain(*opened.values()), (SMALL, LARGE) * 2)
        write_clip(clip := folder / "clip.mp4", spot_areas_px(0.1, 85, 20, seed=1), seed=1)
        list(filling)
        for database, sites in opened.items():
            with closing(sites[0]), closing(sites[1]):
                found += _rows_of(database, sites, clip.read_bytes())
    return found
