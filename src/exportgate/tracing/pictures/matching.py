"""Testing measured rows against the exports' sequences of heights.

A test adds up the rows' scores at the levels that one key gives them, at one offset. The scores are
fixed before any key is looked at, and a wrong key's levels are independent and uniform. So we can
work out the exact chance that a wrong key scores as much, whatever the picture shows.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from exportgate.marks.heights import PERIOD, ROW_POINTS
from exportgate.tracing.pictures.measured import HeightMatch, MeasuredPicture, RowTrack
from exportgate.tracing.pictures.readings import Floats, Integers, Reading, readings_of

_THRESHOLD = 1e-6
_LONGEST_STRETCH = 2 * PERIOD
_WINDOW = 32
_MOST_WINDOWS = 5
_BEST_READINGS = 4
"""This many readings of a stretch are also tried upside down, and with hidden rows."""


def match_heights(
    pictures: Sequence[MeasuredPicture], levels_by_task: Mapping[str, bytes]
) -> tuple[list[HeightMatch], int]:
    """Each task's best match, best first, and the number of tests that were made.

    A match has a chance below one in a million as a single test. It names an export only if that
    still holds after the chance is multiplied by the number of tests.
    """
    task_ids = list(levels_by_task)
    if not task_ids:
        return [], 0
    levels = np.array([np.frombuffer(each, np.uint8) for each in levels_by_task.values()])
    has_level = np.eye(len(ROW_POINTS), dtype=np.float32)[levels].reshape(len(levels), -1)
    best: dict[str, HeightMatch] = {}
    tests = 0
    for number, picture in enumerate(pictures):
        for track in picture.tracks:
            for reading, chances in _trials(track, levels, has_level):
                tests += len(task_ids) * PERIOD
                for index in np.nonzero(chances < _THRESHOLD)[0]:
                    match = _match(task_ids[index], chances[index], number, track, reading)
                    known = best.get(match.task_id)
                    if known is None or match.log10_chance < known.log10_chance:
                        best[match.task_id] = match
    return sorted(best.values(), key=lambda match: match.log10_chance), tests


def _trials(
    track: RowTrack, levels: Integers, has_level: Floats
) -> Iterator[tuple[Reading, Floats]]:
    """Yield readings, each with every key's chance at its best offset."""
    gaps = np.array(track.gaps)
    for start, end in _stretches(len(gaps)):
        readings = readings_of(gaps[start:end], start)
        for reading in readings:
            yield reading, _chances(reading.scores, has_level)
        for reading in readings[:_BEST_READINGS]:
            # The picture may be upside down.
            yield reading, _chances(reading.scores[::-1], has_level)
            if end - start <= 1.25 * _WINDOW:
                yield reading, _chances_with_hidden_rows(reading.scores, levels)


def _stretches(count: int) -> list[tuple[int, int]]:
    """The whole track, and windows of a long one, in case only a part of it is right."""
    stretches = [(0, min(count, _LONGEST_STRETCH))]
    if count > 1.25 * _WINDOW:
        windows = min(math.ceil(2 * count / _WINDOW) - 1, _MOST_WINDOWS)
        starts = np.linspace(0, count - _WINDOW, windows).astype(int).tolist()
        stretches += [(start, start + _WINDOW) for start in starts]
    return stretches


def _chances(scores: Integers, has_level: Floats) -> Floats:
    folded = _folded(scores, np.arange(len(scores)))
    by_offset = np.array([np.roll(folded, offset, axis=0).ravel() for offset in range(PERIOD)])
    totals = has_level @ by_offset.T.astype(np.float32)
    return np.asarray(_tail(folded)[totals.max(axis=1).astype(int)])


def _chances_with_hidden_rows(scores: Integers, levels: Integers) -> Floats:
    """Like `_chances`, but the sequence may jump at one row, by any amount.

    A test here takes the best of all such jumps, so its chance is multiplied by their number.
    """
    jumps = (len(scores) - 1) * PERIOD
    repeated = np.tile(levels, len(scores) // PERIOD + 2)
    by_offset = sliding_window_view(repeated, len(scores), axis=1)[:, :PERIOD]
    rows = np.arange(len(scores))
    tail = _tail(scores)
    chances = np.ones(len(levels))
    for key in _promising_keys(scores, repeated, tail * jumps < _THRESHOLD):
        before = scores[rows, by_offset[key]].cumsum(axis=1)
        after = before[:, -1:] - before
        totals = (before.max(axis=0) + after.max(axis=0))[:-1]
        last_before = totals.argmax()
        offsets = np.where(
            rows <= last_before, before[:, last_before].argmax(), after[:, last_before].argmax()
        )
        chances[key] = jumps * _tail(_folded(scores, rows + offsets))[totals.max()]
    return chances


def _promising_keys(scores: Integers, repeated: Integers, is_enough: NDArray[np.bool]) -> Integers:
    """The keys whose total, with its best jump, is enough. Leaving a key out only loses a match."""
    by_position = np.ascontiguousarray(repeated.T)
    straight = np.zeros((PERIOD, len(repeated)), np.int16)
    with_jump = np.zeros_like(straight)
    for number, row in enumerate(scores.astype(np.int16)):
        gained = row.take(by_position[number : number + PERIOD])
        with_jump = np.maximum(with_jump, straight.max(axis=0)) + gained
        straight += gained
    return np.nonzero(is_enough[with_jump.max(axis=0)])[0]


def _folded(scores: Integers, positions: Integers) -> Integers:
    """Rows that are a period apart have the same level. They are one draw, not two."""
    folded = np.zeros((PERIOD, len(ROW_POINTS)), int)
    np.add.at(folded, positions % PERIOD, scores)
    return folded


def _tail(scores: Integers) -> Floats:
    """For each total, the chance that random levels score at least that."""
    chances = np.ones(1)
    for row in scores:
        chances = np.convolve(chances, np.bincount(row) / len(row))
    return np.cumsum(chances[::-1])[::-1]


def _match(
    task_id: str, chance: float, picture: int, track: RowTrack, reading: Reading
) -> HeightMatch:
    used = reading.gap_numbers[reading.scores.any(axis=1)]
    return HeightMatch(
        task_id=task_id,
        log10_chance=math.log10(chance),
        picture=picture,
        rows=len(used),
        lines=track.lines[used[0] : used[-1] + 2],
    )
