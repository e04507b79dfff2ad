"""Simulated drone telemetry, as a DJI Mavic Air 2 writes it."""

from collections.abc import Iterable
from datetime import datetime, timedelta


def srt(places: Iterable[tuple[float, float, float]], started_at: datetime | None = None) -> bytes:
    """An entry a second. A place is a latitude, a longitude and a height in metres."""
    entries = []
    for second, (latitude, longitude, height_m) in enumerate(places):
        lines = [str(second + 1), f"{_cue(second)} --> {_cue(second + 1)}"]
        if started_at:
            lines.append(f"{started_at + timedelta(seconds=second):%Y-%m-%d %H:%M:%S},000,000")
        lines.append(
            f"[latitude: {latitude:.6f}] [longitude: {longitude:.6f}] [altitude: {height_m}]"
        )
        entries.append("\n".join(lines))
    return "\n\n".join(entries).encode() + b"\n"


def _cue(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02},000"
