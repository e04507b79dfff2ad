"""Two simulated monitors: one that logged through last night's fog, and one of waveforms."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np

from app.core import clock
from app.core.jobs import Lane
from app.core.site import Site
from app.sensors import intake, windows
from app.sensors import service as sensors
from app.sensors.models import SampleFormat, Sensor
from app.sensors.schemas import Batch, BlockQuery, Reading, SensorIn
from cli.demo.utility import COAST, POORLY_WASHED_TOWER, SENSOR
from cli.demo.weather import LAST_NIGHT_PCT
from ml.reading.options import SignalKind
from ml.simulation.current import RATE_HZ, current_blocks_ma, log_measurement

LOG_INTERVAL_S, STEP_S = 10, 600
WAVEFORM_S = 120
PATIENCE_MINUTES = 24 * 60  # Nothing pushes while the demo runs.


def _foggy_night(until: datetime) -> Iterator[Reading]:
    hours_s = 3600 * np.arange(len(LAST_NIGHT_PCT))
    for step_s in range(0, hours_s[-1], STEP_S):
        humidity_pct = float(np.interp(step_s, hours_s, LAST_NIGHT_PCT).round(1))
        log = log_measurement(
            0.3, humidity_pct, STEP_S, seed=step_s, scatter=0, interval_s=LOG_INTERVAL_S
        )
        for time_s, current_ma in zip(log.time_s.tolist(), log.current_ma.tolist(), strict=True):
            at = until + timedelta(seconds=step_s + time_s - int(hours_s[-1]))
            yield Reading(time=at, current_ma=current_ma, humidity_pct=humidity_pct, energised=True)


def build(site: Site) -> None:
    now = clock.now().replace(microsecond=0)
    place = {"line": COAST.name, "string": "A", "setup": SENSOR, "silent_minutes": PATIENCE_MINUTES}
    logger = SensorIn.model_validate(
        place | {"name": "LC-101", "tower": f"T{POORLY_WASHED_TOWER}", "kind": "peak"}
    )
    sampling = {"rate_hz": RATE_HZ, "mains_hz": 50, "sample_format": SampleFormat.FLOAT32}
    recorder = SensorIn.model_validate(
        place
        | sampling
        | {"name": "LC-102", "tower": "T5", "kind": SignalKind.WAVEFORM, "ma_per_unit": 1}
    )
    samples_ma = np.concatenate(list(current_blocks_ma(0.07, 88, WAVEFORM_S)))
    block = BlockQuery(start=now - timedelta(seconds=WAVEFORM_S), humidity_pct=88, energised=True)
    with site.write() as db:
        added = [sensors.add(db, logger), sensors.add(db, recorder)]
    with site.write() as db:
        intake.add_readings(db, logger.name, Batch(readings=list(_foggy_night(now))))
        intake.add_waveform(db, recorder.name, block, samples_ma.astype("<f4").tobytes())
    with site.write() as db:
        for sensor in added:
            windows.queue(db, db.get_one(Sensor, sensor.id), Lane.QUICK)
