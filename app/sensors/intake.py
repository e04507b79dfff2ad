"""A push, from its bytes to stored rows, the latest current and alarms, in one transaction."""

import hashlib
import math
from datetime import UTC, datetime, timedelta

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alarms import service as alarms
from app.alarms.models import AlarmKind
from app.alarms.schemas import AlarmRules
from app.conditions import service as conditions
from app.core import clock, events, preferences
from app.core.errors import TooLargeError
from app.core.formats import moment
from app.sensors import service as sensors
from app.sensors.models import Block, Fragment, Sensor
from app.sensors.schemas import Batch, BlockQuery, LiveSettings, Receipt
from app.weather import service as weather
from ml.errors import InputError
from ml.leakage import live
from ml.leakage.alarms import Memory, Readings, Sign, readings, watch
from ml.leakage.live import Rows, Run
from ml.measurements.series import Floats, Quality
from ml.reading.options import SignalKind

READ_EVENT = "sensor.read"
MAX_BLOCK_BYTES = 16_000_000
MAX_BLOCK_S = 1800
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
REPEAT = Receipt(rows=0, repeat=True)


def at(time_s: float) -> datetime:
    return EPOCH + timedelta(seconds=time_s)


def add_waveform(db: Session, name: str, query: BlockQuery, body: bytes) -> Receipt:
    sensor, tower_id = sensors.pushing(db, name, waveforms=True)
    assert sensor.rate_hz
    assert sensor.mains_hz
    start_us = (query.start - EPOCH) // timedelta(microseconds=1)
    run = Run((start_us * sensor.rate_hz + 500_000) // 1_000_000, _samples_ma(sensor, body))
    start_s, end_s = run.first / sensor.rate_hz, run.end / sensor.rate_hz
    if end_s - start_s > MAX_BLOCK_S:
        raise TooLargeError(f"A block may last {MAX_BLOCK_S // 60} minutes at most. Split it.")
    digest = hashlib.sha256(body).digest()[:16]
    if _is_stored(db, sensor, start_s, digest):
        return REPEAT
    rows, ends = live.reduce_run(_joined(db, sensor, run), sensor.rate_hz, sensor.mains_hz)
    db.add_all(
        Fragment(sensor_id=sensor.id, first=e.first, end=e.end, samples_ma=e.samples_ma.tobytes())
        for e in ends
    )
    if query.humidity_pct is not None:
        rows["humidity_pct"] = query.humidity_pct
    if query.energised is not None:
        rows["energised"] = query.energised
    _store(db, sensor, rows, start_s, end_s, digest)
    _follow(db, sensor, tower_id, rows)
    return Receipt(rows=len(rows), repeat=False)


def add_readings(db: Session, name: str, batch: Batch) -> Receipt:
    sensor, tower_id = sensors.pushing(db, name, waveforms=False)
    sent = batch.readings
    time_s = np.array([each.time.timestamp() for each in sent])
    rows = live.logged_rows(time_s, np.array([each.current_ma for each in sent], float))
    rows["humidity_pct"] = np.array([each.humidity_pct for each in sent], float)
    rows["energised"] = [live.UNSTATED if e.energised is None else e.energised for e in sent]
    rows, new = live.merge(rows, None), []
    # A window takes whole blocks, so a long batch becomes several.
    for part in np.split(rows, np.flatnonzero(np.diff(rows["time_s"] // MAX_BLOCK_S)) + 1):
        start_s, end_s = part["time_s"][[0, -1]].tolist()
        digest = hashlib.sha256(part.tobytes()).digest()[:16]
        if not _is_stored(db, sensor, start_s, digest):
            _store(db, sensor, part, start_s, end_s, digest)
            new.append(part)
    if not new:
        return REPEAT
    _follow(db, sensor, tower_id, np.concatenate(new))
    return Receipt(rows=sum(map(len, new)), repeat=False)


def _samples_ma(sensor: Sensor, body: bytes) -> Floats:
    layout = np.dtype(str(sensor.sample_format)).newbyteorder("<")
    if len(body) % layout.itemsize:
        raise InputError(
            f"{len(body):,} bytes is not a whole number of {sensor.sample_format} samples. "
            "Send the bare samples, with no header."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.frombuffer(body, layout) * np.float32(sensor.ma_per_unit), "<f4")


_STORED = sa.select(Block.id).where(
    *(
        column == sa.bindparam(column.key)
        for column in (Block.sensor_id, Block.start_s, Block.digest)
    )
)
_OURS = Fragment.sensor_id == sa.bindparam("sensor")
_NEIGHBOURS = sa.select(Fragment).where(
    (_OURS & (Fragment.end == sa.bindparam("start")))
    | (_OURS & (Fragment.first == sa.bindparam("stop")))
)


def _is_stored(db: Session, sensor: Sensor, start_s: float, digest: bytes) -> bool:
    return bool(db.scalar(_STORED, {"sensor_id": sensor.id, "start_s": start_s, "digest": digest}))


def _joined(db: Session, sensor: Sensor, run: Run) -> Run:
    """With the ends that its neighbours left over, which it takes out of store."""
    edges = {"sensor": sensor.id, "start": run.first, "stop": run.end}
    for fragment in db.scalars(_NEIGHBOURS, edges).all():
        samples_ma = np.frombuffer(fragment.samples_ma, "<f4")
        if fragment.end == run.first:
            run = Run(fragment.first, np.concatenate([samples_ma, run.samples_ma]))
        elif fragment.first == run.end:
            run = Run(run.first, np.concatenate([run.samples_ma, samples_ma]))
        db.delete(fragment)
    return run


def _store(
    db: Session, sensor: Sensor, rows: Rows, start_s: float, end_s: float, digest: bytes
) -> None:
    span = {"start_s": start_s, "end_s": end_s}
    block = {"sensor_id": sensor.id, "digest": digest, "rows": rows.tobytes(), **span}
    db.connection().execute(sa.insert(Block), block)


def peaks_ma(rows: Rows, kind: SignalKind) -> Floats:
    """An RMS value counts as the peak of a sine, which is the least that it can mean."""
    return np.asarray(rows["peak_ma"] * np.float32(math.sqrt(2) if kind is SignalKind.RMS else 1))


def _follow(db: Session, sensor: Sensor, tower_id: int, rows: Rows) -> None:
    rules, now = preferences.load(db, AlarmRules), clock.now()
    peak_ma = peaks_ma(rows, sensor.kind)
    dry = (
        _humidity_pct(db, tower_id, rows, bool((peak_ma >= rules.discharge_ma).any()))
        < rules.dry_pct
    )
    new = readings(rows["time_s"], peak_ma, dry)
    patience = sensors.patience(sensor, rules)
    shows_current = (rows["quality"] != Quality.NO_SIGNAL) & (peak_ma > 0)
    if len(new):
        _watch(db, sensor, new, rules)
        latest_at = at(new["time_s"][-1])
        if sensor.latest_at is None or latest_at >= sensor.latest_at:
            is_sound = shows_current[-1] and rows["quality"][-1] == Quality.OK
            sensor.latest_at, sensor.latest_peak_ma = latest_at, float(new["peak_ma"][-1])
            sensor.good_until = latest_at + patience if is_sound else None
            events.publish(db, READ_EVENT, string_id=sensor.string_id)
    # A circuit that is known to be off explains its own silence.
    heard_s = rows["time_s"][shows_current | (rows["energised"] == 0)]
    if heard_s.size and (silent_at := at(heard_s[-1]) + patience) > (sensor.silent_at or now):
        if sensor.silent_at is None:
            alarms.clear(db, sensor.string_id, AlarmKind.SILENT_SENSOR)
        sensor.silent_at = silent_at
    if sensor.window_due_at is None:
        minutes = preferences.load(db, LiveSettings).grade_every_minutes
        sensor.window_due_at = now + timedelta(minutes=minutes)


def _humidity_pct(db: Session, tower_id: int, rows: Rows, matters: bool) -> Floats:
    """The sensor's own, or else its station's."""
    if not matters or not np.isnan(rows["humidity_pct"]).all():
        return rows["humidity_pct"]
    time_s = rows["time_s"]
    series = weather.humidity_series(db, tower_id, at(time_s[0]), at(time_s[-1]))
    known_s = np.array([hour.timestamp() for hour, _ in series])
    return live.humidity_at(time_s, known_s, np.array([pct for _, pct in series], np.float32))


def _watch(db: Session, sensor: Sensor, new: Readings, rules: AlarmRules) -> None:
    before = Memory.from_bytes(sensor.memory) if sensor.memory else Memory()
    memory, changes = watch(before, new, rules.thresholds(sensor.limit_ma))
    sensor.memory = memory.to_bytes()
    for change in changes:
        kind = AlarmKind(change.sign)
        if change.finding is None:
            alarms.clear(db, sensor.string_id, kind)
        else:
            when = moment(at(change.time_s), preferences.site_zone(db))
            message = f"{when}, sensor {sensor.name}: {change.finding} {alarms.ADVICE[kind]}"
            alarms.raise_alarm(db, sensor.string_id, kind, message)
            if kind in (AlarmKind.HIGH_CURRENT, AlarmKind.FLASHOVER):
                conditions.heed_sensor(db, sensor.string_id, at(change.time_s))
    if memory.period_from_s != before.period_from_s:
        for sign, seen_s in memory.held_s.items():
            if sign is not Sign.FLASHOVER and seen_s >= before.period_from_s:
                alarms.renew(db, sensor.string_id, AlarmKind(sign))
