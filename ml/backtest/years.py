"""The weather that a backtest runs through."""

from dataclasses import dataclass
from datetime import date

from ml.simulation.network import DailyWeather


@dataclass(frozen=True)
class Years:
    first_day: date
    days_given: int
    stations: list[DailyWeather]
