"""Lens sequences: the order of glass, air and the stop, and the tokens that stand for one."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from itertools import groupby, product
from typing import Self

import numpy as np

from lenswright.generator.backend import Array, like

MAX_ELEMENTS, MAX_CEMENTED, MAX_SURFACES = 12, 4, 26

# A surface by the media before and after it. GAP is a stop that stands alone in air.
GAP, ENTRY, EXIT, CEMENTED = range(4)
# How many values each of a token's codes can take, in the order of `_grouping_codes`; then the
# side of the stop that the surface is on.
CODES = (4, MAX_CEMENTED + 1, MAX_CEMENTED + 1, *[MAX_ELEMENTS + 1] * 4, 3)
GROUPING_FEATURES = 2 * MAX_ELEMENTS * MAX_CEMENTED


@dataclass(frozen=True)
class Sequence:
    groups: tuple[int, ...]  # the elements cemented in each, front to back
    stop: int  # the number of its surface, from 0
    stop_in_gap: bool = False  # whether it is a surface of its own, before or after a group

    @property
    def elements(self) -> int:
        return sum(self.groups)

    @property
    def surfaces(self) -> int:
        return self.elements + len(self.groups) + self.stop_in_gap

    def __str__(self) -> str:
        place = "in the gap at" if self.stop_in_gap else "on"
        return f"{'-'.join(map(str, self.groups))}, stop {place} surface {self.stop + 1}"


def groups_of(is_glass: Iterable[bool]) -> tuple[int, ...]:
    """The elements cemented in each group, from whether glass follows each surface."""
    return tuple(len(list(run)) for inside, run in groupby(is_glass) if inside)


def groupings(elements: Iterable[int], max_groups: int, max_cemented: int) -> list[tuple[int, ...]]:
    """Every way to cement one of these numbers of elements into groups."""
    wanted, sizes = set(elements), range(1, max_cemented + 1)
    every = (one for n in range(1, max_groups + 1) for one in product(sizes, repeat=n))
    return [groups for groups in every if sum(groups) in wanted]


def with_every_stop(groups: tuple[int, ...]) -> list[Sequence]:
    """With the stop on each surface, and in each gap between two groups."""
    ends = np.cumsum(np.add(groups, 1)).tolist()
    on_surfaces = [Sequence(groups, stop) for stop in range(ends[-1])]
    return on_surfaces + [Sequence(groups, stop, True) for stop in ends[:-1]]


@dataclass(frozen=True)
class Tokens:
    """Sequences as arrays, one token a surface, padded to the longest."""

    features: Array  # (sequence, surface, feature): each code, one-hot
    kind: Array  # (sequence, surface); padding is GAP
    grouping: Array  # (sequence, GROUPING_FEATURES): each group's size, counted from either end
    count: Array
    stop: Array

    @classmethod
    def of(cls, sequences: Iterable[Sequence]) -> Self:
        listed = list(sequences)
        count = np.array([one.surfaces for one in listed], np.float32)
        stop = np.array([one.stop for one in listed], np.float32)
        codes = np.zeros((len(listed), int(count.max()), len(CODES)), np.int8)
        for row, one in zip(codes, listed, strict=True):
            known = _grouping_codes(one.groups, one.stop if one.stop_in_gap else None)
            row[: len(known), :-1] = known
        codes[..., -1] = 1 + np.sign(np.arange(codes.shape[1]) - stop[:, None])
        grouping = np.array([_grouping_features(one.groups) for one in listed])
        features = np.zeros((*codes.shape[:2], sum(CODES)), np.int8)
        np.put_along_axis(features, codes + np.cumsum([0, *CODES[:-1]]), 1, axis=-1)
        return cls(features, codes[..., 0], grouping, count, stop)

    def __getitem__(self, chosen: Array) -> Self:
        """These sequences, padded no further than they need."""
        count = self.count[chosen]
        end = int(count.max())
        features, kind = self.features[chosen, :end], self.kind[chosen, :end]
        return type(self)(features, kind, self.grouping[chosen], count, self.stop[chosen])

    def like(self, array: Array) -> Self:
        """In the library, number type and device of `array`."""
        return type(self)(*(like(array, getattr(self, field.name)) for field in fields(self)))

    @property
    def is_glass(self) -> Array:
        """Whether glass follows each surface."""
        return (self.kind == ENTRY) | (self.kind == CEMENTED)


@cache
def _grouping_codes(groups: tuple[int, ...], gap_stop: int | None) -> Array:
    """By surface: its kind, and the elements before and after it in its group and in the lens,
    and the groups before and after its own."""
    rows, before, elements = [], 0, sum(groups)
    for number, size in enumerate(groups):
        for place in range(size + 1):
            kind = ENTRY if place == 0 else EXIT if place == size else CEMENTED
            ahead = before + place
            rows.append(
                [
                    kind,
                    place,
                    size - place,
                    ahead,
                    elements - ahead,
                    number,
                    len(groups) - 1 - number,
                ]
            )
        before += size
    if gap_stop is not None:
        rows.insert(gap_stop, [GAP, 0, 0, *rows[max(gap_stop - 1, 0)][3:]])
    return np.array(rows, np.int8)


@cache
def _grouping_features(groups: tuple[int, ...]) -> Array:
    features = np.zeros((2, MAX_ELEMENTS, MAX_CEMENTED), np.float32)
    for end, order in enumerate((groups, groups[::-1])):
        features[end, range(len(groups)), np.subtract(order, 1)] = 1
    return features.ravel()
