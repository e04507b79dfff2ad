"""Labelled recordings, screened and reduced to the arrays that training reads."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.errors import InputError
from ml.grading.assessment import Reason
from ml.grading.grades import GRADES
from ml.grading.screening import Screened, screen
from ml.measurements.series import Measurement, MeasurementKind, series
from ml.models.activity import statistics
from ml.models.card import LeftOut
from ml.models.examples import Example
from ml.models.fitting import Labels
from ml.models.model import LN_EDGES, LN_LIMITS
from ml.models.regression import Array

MIN_STRINGS_TO_TRAIN = 3
# The scale's two open ends are closed here, wide enough not to bind.
BAND_ENDS = np.array([math.log(0.005), *LN_EDGES, math.log(1.0)])
BAND_CENTRES = np.log([0.02, 0.042, 0.077, 0.158, 0.33])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """An entry for each usable example, in an order that does not depend on the caller's."""

    kind: MeasurementKind
    fingerprint: str
    examples: tuple[Example, ...]
    places: tuple[int, ...]
    rows: tuple[Measurement, ...]
    usable_s: Array
    activity_name: str
    statistics: Array
    halves: tuple[Array, Array]
    """The statistics of each recording's first half, and of its second."""
    humidity_pct: Array
    labels: Labels
    ranks: NDArray[np.intp]
    string_of: NDArray[np.intp]
    left_out: tuple[LeftOut, ...]

    @property
    def strings(self) -> int:
        return int(self.string_of.max()) + 1

    def folds(self, count: int) -> Iterator[NDArray[np.bool_]]:
        """Masks that hold out whole strings, dealt in order of ESDD so each spans the range."""
        dirt = np.bincount(self.string_of, self.labels.weight * self.labels.centre)
        fold_of = np.argsort(np.argsort(dirt, kind="stable"))[self.string_of] % count
        return (fold_of == fold for fold in range(min(count, self.strings)))

    def grade_centres(self) -> tuple[float, ...]:
        members = (self.labels.centre[self.ranks == rank] for rank in range(len(GRADES)))
        pairs = zip(members, BAND_CENTRES, strict=True)
        return tuple(float(values.mean() if values.size else centre) for values, centre in pairs)


class _Usable(NamedTuple):
    place: int
    example: Example
    screened: Screened


def prepare(examples: Sequence[Example]) -> TrainingSet:
    kinds = sorted({example.measurement.kind for example in examples})
    if len(kinds) > 1:
        mixed = " and ".join(kind.label for kind in kinds)
        raise InputError(f"These recordings mix {mixed}. Train a model for each kind.")
    by_digest, left_out = _sift(examples)
    digests = sorted(by_digest)
    usable = [by_digest[digest] for digest in digests]
    kept = tuple(item.example for item in usable)
    names = [" ".join(example.string.casefold().split()) for example in kept]
    if (strings := len(set(names))) < MIN_STRINGS_TO_TRAIN:
        first = left_out[0] if left_out else None
        raise InputError(
            f"Training needs usable recordings of at least {MIN_STRINGS_TO_TRAIN} strings, and "
            f"there are {strings}. "
            + (f"{len(left_out)} were left out; {first.string}: {first.message}" if first else "")
            + ("" if first else "Add more.")
        )
    string_of = np.unique(names, return_inverse=True)[1]
    humidity_pct = np.array([example.capture.humidity_pct for example in kept], np.float64)
    labels = _labels(kept, string_of)
    rows = tuple(item.screened.rows for item in usable)
    fingerprint = hashlib.sha256(b"".join(digests) + "\n".join(names).encode())
    fingerprint.update(np.concatenate([humidity_pct, labels.low, labels.high]).tobytes())

    def table(start: float, end: float) -> Array:
        parts = ((r, slice(int(start * r.time_s.size), int(end * r.time_s.size))) for r in rows)
        return np.array([list(statistics(*part).values()) for part in parts])

    return TrainingSet(
        kind=kinds[0],
        fingerprint=fingerprint.hexdigest(),
        examples=kept,
        places=tuple(item.place for item in usable),
        rows=rows,
        usable_s=np.array([item.screened.usable_s for item in usable]),
        activity_name=next(iter(statistics(rows[0]))),
        statistics=table(0, 1),
        halves=(table(0, 0.5), table(0.5, 1)),
        humidity_pct=humidity_pct,
        labels=labels,
        ranks=np.array([example.true_grade.rank for example in kept], np.intp),
        string_of=string_of,
        left_out=tuple(left_out),
    )


def _sift(examples: Sequence[Example]) -> tuple[dict[bytes, _Usable], list[LeftOut]]:
    usable: dict[bytes, _Usable] = {}
    left_out = []
    for place, example in enumerate(examples):
        screened = screen(example.measurement, example.capture)
        columns = series(screened.rows).values()
        digest = hashlib.sha256(b"".join(values.tobytes() for values in columns)).digest()
        why: tuple[str, str] | None = screened.refusal
        if not why and screened.shows_no_discharge:
            why = (
                Reason.NO_SIGNAL,
                "The clip shows no discharge, so there is nothing to learn from.",
            )
        if not why and digest in usable:
            # Under two names, one recording would be scored against itself.
            why = "duplicate", f"It is the same recording as {usable[digest].example.string}'s."
        if why:
            left_out.append(LeftOut(place, example.string, str(why[0]), why[1]))
        else:
            usable[digest] = _Usable(place, example, screened)
    return usable, left_out


def _labels(examples: Sequence[Example], string_of: NDArray[np.intp]) -> Labels:
    def ends(example: Example) -> tuple[float, float, float]:
        esdd, rank = example.esdd_mg_cm2, example.true_grade.rank
        # A swab that found nothing says only that the string is in the cleanest grade.
        if not esdd or math.log(esdd) < LN_LIMITS[0]:
            return BAND_ENDS[rank], BAND_ENDS[rank + 1], BAND_CENTRES[rank]
        return (math.log(esdd),) * 3

    low, high, centre = np.array([ends(example) for example in examples]).T
    return Labels(low, high, centre, 1 / np.bincount(string_of)[string_of])
