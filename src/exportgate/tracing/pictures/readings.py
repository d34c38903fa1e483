"""From the gaps of a track to how well each row fits each level. No key is used here.

A picture has an unknown scale, and in a photo that changes from row to row. We find the few scales
at which the gaps lie closest to the levels, whichever level each row has.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from exportgate.marks.heights import ROW_POINTS
from exportgate.tracing.pictures.measured import FEWEST_ROWS

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]


_STEP = (ROW_POINTS[1] - ROW_POINTS[0]) / float(np.mean(ROW_POINTS))
"""From one level to the next, as a share of the mean height. It is the unit of what follows."""
_SHIFTS = np.arange(-1.2, 1.21, 0.12)
_TILTS = np.arange(-1.8, 1.81, 0.15)
"""The error of the scale in the middle of a stretch, and how much more it is at the end."""
_GRID = np.arange(-5, 5, 0.01)
_NOISES = (0.13, 0.24, 0.4)
_STRAY = 0.012
"""The density of gaps that say nothing of their level, such as a header's."""
_MOST_TABLES = 10
_LESS_LIKELY = 9.0
"""A scale is not tried if its log-likelihood is this far below the best."""
_POINTS_A_BIT = 4
_POINTS_A_PIXEL = 0.75


@dataclass(frozen=True)
class Reading:
    """One way to read a stretch of a track."""

    gap_numbers: Integers
    """For each row, the gap of the track that it lies in."""
    scores: Integers
    """For each row and level, how well they fit. The worst level of a row has 0."""


def readings_of(gaps: Floats, first_gap: int) -> list[Reading]:
    """`gaps` are a stretch of a track that starts at `first_gap`."""
    relative = _relative_heights(gaps)
    if relative is None:
        return []
    row_counts = [np.ones(len(gaps), int)]
    # A tall gap is one wrapped row, or it holds rows that were not seen.
    if (relative > 1.8).any():
        missed = np.rint(np.minimum(relative, 8)).astype(int)
        row_counts.append(np.where(relative > 1.8, missed, 1))
    readings = []
    for scores in _score_tables(relative):
        for counts in row_counts:
            in_stretch = np.repeat(np.arange(len(gaps)), counts)
            readings.append(Reading(first_gap + in_stretch, scores[in_stretch]))
    return readings


def _relative_heights(gaps: Floats) -> Floats | None:
    """Each gap as a share of the usual gap near it. None if too few gaps are alike."""
    is_valid = np.isfinite(gaps) & (gaps > 1e-9) & (gaps < 1e9)
    if is_valid.sum() < FEWEST_ROWS:
        return None
    logs = np.log(np.where(is_valid, gaps, 1e-12))
    along = _along(logs)
    trend = np.full(len(logs), np.quantile(logs[is_valid], 0.4))
    for tolerance in (0.3, 0.18, 0.14):
        is_usual = np.abs(logs - trend) < tolerance
        if is_usual.sum() < FEWEST_ROWS:
            return None
        trend = np.polyval(np.polyfit(along[is_usual], logs[is_usual], 1), along)
    return np.asarray(np.exp(np.clip(logs - trend, -5, 5)))


def _along(logs: Floats) -> Floats:
    """Where each gap is in the stretch, from -1 to 1."""
    sizes = np.exp(np.clip(logs - np.median(logs), -1, 2))
    middles = np.cumsum(sizes) - sizes / 2
    return np.asarray(2 * middles / sizes.sum() - 1)


def _score_tables(relative: Floats) -> list[Integers]:
    """The scores at each of the most likely scales, best first."""
    along = _along(np.log(relative))
    shifts, tilts = np.array(list(product(_SHIFTS, _TILTS))).T
    errors = shifts[:, None] + tilts[:, None] * along
    steps = (relative / (1 + errors * _STEP) - 1) / _STEP
    cells = np.searchsorted(_GRID[:-1], steps)
    densities = _densities()
    of_any_level = np.log(densities.mean(axis=2))
    likelihoods = np.array([by_cell[cells].sum(axis=1) for by_cell in of_any_level])
    # Most pictures are not rounded, and each of the many ways to round may fit by luck.
    likelihoods[len(_NOISES) :] -= 2
    tables: list[Integers] = []
    for best in np.argsort(-likelihoods, axis=None)[:400]:
        shape, scale = np.unravel_index(best, likelihoods.shape)
        if likelihoods[shape, scale] < likelihoods.max() - _LESS_LIKELY:
            break
        bits = np.log2(densities[shape, cells[scale]])
        table = np.rint(_POINTS_A_BIT * (bits - bits.min(axis=1, keepdims=True))).astype(int)
        if not any(_is_similar(table, known) for known in tables):
            tables.append(table)
        if len(tables) == _MOST_TABLES:
            break
    return tables


def _is_similar(table: Integers, other: Integers) -> bool:
    """Whether the levels that fit one table fit the other nearly as well."""
    odds = np.exp2(table / _POINTS_A_BIT)
    below_best = table.max(axis=1, keepdims=True) - table
    below_other_best = other.max(axis=1, keepdims=True) - other
    lost = ((below_other_best - below_best) * odds).sum(axis=1) / odds.sum(axis=1)
    return bool(lost.mean() < 0.2 * _POINTS_A_BIT)


@cache
def _densities() -> Floats:
    """How likely a gap is: by spacing and noise, by its cell of `_GRID`, and by level."""
    tables = []
    for spacing, noise in product(_spacings(), _NOISES):
        distances = np.subtract.outer(_GRID, spacing) / noise
        tables.append(np.exp(-np.square(distances) / 2) / (noise * math.sqrt(math.tau)) + _STRAY)
    return np.array(tables)


def _spacings() -> list[Floats]:
    """Where the levels may lie, in steps from their mean. The first is the true spacing.

    A screen rounds each height to whole pixels, which moves the levels apart or together.
    """
    points = np.array(ROW_POINTS)
    on_screens = [np.floor(points / _POINTS_A_PIXEL * zoom / 100) for zoom in range(70, 201)]
    spacings: list[Floats] = []
    for heights in [points, *on_screens]:
        spacing = (heights / heights.mean() - 1) / _STEP
        if all(np.abs(spacing - known).max() > 0.15 for known in spacings):
            spacings.append(spacing)
    return spacings
