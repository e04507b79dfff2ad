"""A line's towers and strings, found by a file's name or a drone's position."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Generic, Self, TypeVar

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.assets.names import name_key
from app.assets.positions import apart_km
from app.recordings.flights.telemetry import Fix

AT_TOWER_M = 80
CLEARLY_NEARER = 1.5
TOWER_WORDS = ("t", "tw", "twr", "tower", "str", "structure")
# Cameras count their files, and add the time and a letter for the lens. None of that is a name.
_CAMERA_WORDS = re.compile(
    r"(?<![a-z])(dji|mvi|vid|img|dsc|gopr|max|clip|video)[-_ ]?\d+([-_]\d{4,})*(_[dstvwz]\b)?"
    r"|(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d([-_ t]?\d\d[-_.]?\d\d[-_.]?\d\d)?(?!\d)"
)
_LONGEST_NAME_WORDS = 8

Words = tuple[str, ...]


@dataclass(frozen=True)
class Target:
    """A string in service."""

    id: int
    name: str


@dataclass(frozen=True, eq=False)
class RouteTower:
    """A tower, with its place along the line."""

    id: int
    name: str
    number: int
    strings: list[Target] = field(default_factory=list)

    def string_named(self, name: str) -> Target | None:
        return next((each for each in self.strings if name_key(each.name) == name_key(name)), None)


@lru_cache(maxsize=8192)
def _words(text: str) -> Words:
    """Runs of letters or of digits, so that T012, t-12 and T_12 are alike."""
    return tuple(run.lstrip("0") or "0" for run in re.findall(r"\d+|[^\W\d_]+", text.casefold()))


def _steps(filename: str) -> list[str]:
    path = PurePosixPath(filename.casefold())
    return [_CAMERA_WORDS.sub(" ", step) for step in (*path.parent.parts, path.stem)]


def _shape(words: Words) -> tuple[int, ...]:
    """Alike for 1A and 3C."""
    return tuple(0 if word.isdigit() else len(word) for word in words)


Named = TypeVar("Named", RouteTower, Target)


class _Index(Generic[Named]):
    def __init__(self, spellings: Iterable[tuple[Words, Named]]) -> None:
        self._by_words: dict[Words, list[Named]] = defaultdict(list)
        for words, named in spellings:
            self._by_words[words].append(named)

    def all_in(self, words: Words) -> list[tuple[Named, Words]]:
        """Each thing that the words name, and the words that follow it."""
        found: list[tuple[Named, Words]] = []
        start = 0
        while start < len(words):
            ends = range(min(start + _LONGEST_NAME_WORDS, len(words)), start, -1)
            end = next((end for end in ends if words[start:end] in self._by_words), start + 1)
            found += [(each, words[end:]) for each in self._by_words.get(words[start:end], [])]
            start = end
        return found

    def only_one_in(self, words: Words) -> tuple[Named, Words] | None:
        found = self.all_in(words)
        return found[-1] if len({named.id for named, _ in found}) == 1 else None


def _tower_spellings(stop: RouteTower) -> list[Words]:
    """A bare number in a file's name could be anything, so it needs a word before it."""
    words = _words(stop.name)
    if words and words[0] in TOWER_WORDS and words[1:] and words[1].isdigit():
        words = words[1:]
    return [(word, *words) for word in TOWER_WORDS] if words and words[0].isdigit() else [words]


class Route:
    def __init__(
        self, stops: Sequence[RouteTower], places: Sequence[Sequence[float | None]]
    ) -> None:
        self.stops = stops
        self.by_id = {stop.id: stop for stop in stops}
        self.by_string_id = {each.id: (stop, each) for stop in stops for each in stop.strings}
        self._by_key = {name_key(stop.name): stop for stop in stops}
        self._names = _Index((words, stop) for stop in stops for words in _tower_spellings(stop))
        spellings = (words for stop in stops for words in _tower_spellings(stop))
        self._before_numbers = {
            words[:-1] for words in spellings if words[1:] and words[-1].isdigit()
        }
        self._string_shapes = {_shape(_words(each.name)) for stop in stops for each in stop.strings}
        self._places = np.array(places, float).reshape(-1, 2)

    @classmethod
    def of_line(cls, db: Session, line_id: int) -> Self:
        columns = sa.select(Tower.id, Tower.name, Tower.latitude, Tower.longitude)
        towers = db.execute(columns.filter_by(line_id=line_id).order_by(Tower.name_key)).all()
        stops = {row.id: RouteTower(row.id, row.name, number) for number, row in enumerate(towers)}
        strings = sa.select(String.tower_id, String.id, String.name).join(Tower)
        strings = strings.where(Tower.line_id == line_id, String.retired_at.is_(None))
        for tower_id, string_id, name in db.execute(strings.order_by(String.name_key)):
            stops[tower_id].strings.append(Target(string_id, name))
        return cls(list(stops.values()), [row[2:] for row in towers])

    def tower_named(self, name: str) -> RouteTower | None:
        return self._by_key.get(name_key(name))

    def read_name(self, filename: str) -> tuple[RouteTower | None, Words]:
        """The tower that a path names, and the words in which its string may be."""
        return self.read_label(*_steps(filename))

    def unknown_tower_in(self, filename: str) -> str | None:
        """What a path calls a tower, in the way that this line's are called, but is none."""
        for step in reversed(_steps(filename)):
            words = _words(step)
            if self._names.all_in(words) or self.read_label(step)[0]:
                return None
            for at, word in enumerate(words):
                leads = (words[start:at] for start in range(at))
                if word.isdigit() and (
                    self._before_numbers.intersection(leads)
                    or (at == 0 and self.looks_like_a_string(words[1:]))
                ):
                    return "".join(words[max(at - 1, 0) : at + 1]).upper()
        return None

    def looks_like_a_string(self, words: Words) -> bool:
        """A number alone is more likely to count the takes."""
        return any(_shape(words)) and _shape(words) in self._string_shapes

    def read_label(self, *steps: str) -> tuple[RouteTower | None, Words]:
        """The last of the steps that names a tower settles it."""
        for at in reversed(range(len(steps))):
            after = _words(" ".join(steps[at + 1 :]))
            if found := self._names.only_one_in(_words(steps[at])):
                return found[0], found[1] + after
            # A name that starts with a tower's exactly, as 007_A does, needs no word before it.
            first, *rest = re.split(r"[-_ ]", steps[at], maxsplit=1)
            if (stop := self.tower_named(first)) and (rest or after):
                words = _words(" ".join(rest)) + after
                if not rest or string_in(stop, words):
                    return stop, words
        return None, _words(steps[-1])

    def nearest(
        self, fixes: Sequence[Fix], is_labelled: bool
    ) -> tuple[RouteTower | None, str | None]:
        """The tower at which these positions lie, and any reason to doubt it."""
        if not fixes or np.isnan(self._places).all():
            return None, None
        middle = np.median([fix[1:3] for fix in fixes], axis=0)
        readings = [middle] if is_labelled else [middle, middle[::-1]]
        distances_m = min((self._distances_m(*reading) for reading in readings), key=np.min)
        first, *others = np.argsort(distances_m)[:2].tolist()
        stop, near_m = self.stops[first], distances_m[first]
        if near_m > AT_TOWER_M:
            return None, f"The drone was {near_m:,.0f} m from the nearest tower, {stop.name}."
        if others and distances_m[others[0]] < CLEARLY_NEARER * near_m:
            return stop, f"The drone was nearly as close to {self.stops[others[0]].name}."
        return stop, None

    def _distances_m(self, latitude: float, longitude: float) -> NDArray[np.float64]:
        distances_m = 1000 * apart_km(latitude, longitude, self._places[:, 0], self._places[:, 1])
        return np.where(np.isnan(distances_m), np.inf, distances_m)


def string_in(stop: RouteTower, words: Words) -> Target | None:
    found = _Index((_words(each.name), each) for each in stop.strings).only_one_in(words)
    return found[0] if found else None
