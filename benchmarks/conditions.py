"""Time to work out every condition, at two sizes: `python benchmarks/conditions.py`.

Towers have 6 strings and zones 100 towers. Every string has two washes, and one string on every
third tower has two simulated swabs. The floor is the same rows written with no judging.
"""

import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from app.assets.models import Wash
from app.assets.register_files import read_register
from app.assets.register_import import import_register
from app.assets.schemas import RegisterOptions
from app.conditions import service
from app.conditions.models import Condition
from app.core import clock, jobs, preferences
from app.core.settings import Settings
from app.core.site import Site
from app.grading.models import Swab
from cli.wiring import open_site
from workers.conditions import KINDS


def fill(site: Site, strings: int) -> None:
    rows = "".join(f"L{n // 3000},T{n // 6},{n % 6},Z{n // 600}\n" for n in range(strings))
    rng, now, ids = np.random.default_rng(0), clock.now(), range(1, strings + 1)
    with site.write() as db:
        table = f"line,tower,string,zone\n{rows}".encode()
        import_register(db, read_register(table, preferences.site_zone(db), RegisterOptions()), "")
        washes = [
            {"string_id": n, "washed_at": now - timedelta(days), "created_by": ""}
            for n in ids
            for days in (700, 340)
        ]
        swabs = [
            {"string_id": n, "taken_at": now - timedelta(days), "created_by": ""}
            | {"esdd_mg_cm2": rng.lognormal(np.log(0.03), 0.2)}
            for n in ids[::18]
            for days in (400, 30)
        ]
        db.execute(sa.insert(Wash), washes)
        db.execute(sa.insert(Swab), swabs)


def rebuild_s(site: Site, first: bool) -> float:
    start = time.process_time()
    with site.write() as db:
        if first:
            service.refresh_all(db)
        else:
            db.execute(sa.update(Condition).values(renewed_on=clock.now().date() - timedelta(2)))
            service.renew(db)
    while True:
        with site.write() as db:
            if not (ready := jobs.ready(db, jobs.Lane.HEAVY, 1)):
                return time.process_time() - start
            KINDS[ready[0].kind].run(db, ready[0])
            jobs.finish(ready[0])


def floor_s(site: Site) -> float:
    with site.write() as db:
        rows = [dict(row) for row in db.execute(sa.select(Condition.__table__)).mappings()]
        start = time.process_time()
        db.execute(sa.update(Condition), rows)
    return time.process_time() - start


if __name__ == "__main__":
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(data_dir=Path(folder), database_url=None, broker_url=None)
            with closing(open_site(settings)) as opened:
                fill(opened, size)
                print(
                    f"{size:>7,} strings, CPU: first {rebuild_s(opened, True):.1f} s, "
                    f"daily {rebuild_s(opened, False):.1f} s, floor {floor_s(opened):.1f} s",
                    flush=True,
                )
