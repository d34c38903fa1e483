"""Finding the rows of a table in a picture, and measuring from each to the next.

The rows of a table look alike. We average them into a template, and see where that fits. So the
same code reads grid lines, Latin text and Chinese text, to a fraction of a pixel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from exportgate.tracing.pictures.measured import FEWEST_ROWS, Line, MeasuredPicture, RowTrack
from exportgate.tracing.pictures.straightening import (
    Floats,
    Straightened,
    smoothed,
    straighten,
    strip_profiles,
)

_SMALLEST_SIDE = 48
_MOST_TRACKS = 4
_LEAST_BLUR = 0.9
_SMALLEST_PITCH = 7
"""The pitch is the usual distance from one row to the next, here in pixels."""
_PITCH = 40
"""Profiles are resampled so that rows are about this far apart."""
_ABOVE = 16
_BELOW = 22
"""A template reaches this far from the middle of the text. It takes in the rule below the row."""


@dataclass(frozen=True)
class _Found:
    track: RowTrack
    worth: float
    """The sum of how much each row looks like the next."""


def measure_picture(image: Image.Image) -> MeasuredPicture:
    """The image is opaque, with 8 bits a channel. No key is needed.

    A picture without a table gives no tracks, or tracks that match no key.
    """
    if min(image.size) < _SMALLEST_SIDE:
        return MeasuredPicture(tracks=[])
    tracks: list[_Found] = []
    for view in straighten(image):
        for pitch in _pitches(view.ink):
            tracks += _tracks(view, pitch)
    # Noise gives tracks too, but its rows are not alike.
    best = sorted(tracks, key=lambda found: found.worth, reverse=True)[:_MOST_TRACKS]
    return MeasuredPicture(tracks=[each.track for each in best if each.worth > best[0].worth / 3])


def _pitches(ink: Floats) -> list[float]:
    """The distances at which the picture repeats itself best."""
    profiles = np.sqrt(np.maximum(strip_profiles(ink, 32), 0) + 0.01)
    longest = len(ink) // FEWEST_ROWS
    detail = smoothed(profiles, 1.5) - smoothed(profiles, max(longest / 6, 4))
    power = np.square(np.abs(np.fft.rfft(detail, 2 * len(ink), axis=0))).sum(axis=1)
    likeness = np.fft.irfft(power)[: longest + 2]
    rise = likeness - np.minimum.accumulate(likeness)
    lags = _peaks(rise, reach=2, least=max(0.3 * rise.max(), 1e-6))
    lags = lags[lags >= _SMALLEST_PITCH]
    if not len(lags):
        return []
    strengths = rise[np.rint(lags).astype(int)]
    # Rows also repeat at each multiple of their pitch, so we take the first strong peak.
    first = lags[strengths > 0.7 * strengths.max()][0]
    multiples = np.maximum(np.rint(lags / first), 1)
    is_other = np.abs(lags / first - multiples) > 0.2
    if not is_other.any():
        return [first]
    other = lags[is_other][strengths[is_other].argmax()]
    # Uneven rows can weaken the peak at the pitch itself. Peaks at two and three times it remain.
    if abs(other / first % 1 - 0.5) < 0.1 and first / 2 >= _SMALLEST_PITCH:
        return [first / 2, first, other]
    return [first, other]


def _tracks(view: Straightened, pitch: float) -> Iterator[_Found]:
    text = _profiles(_without_rules(view.ink, pitch), pitch)
    rough, repeats = _rough_rows(text)
    # Rules are sharper than text, but they go on below the last row. So we read with and without.
    for profiles in (text, _profiles(view.ink, pitch)):
        edges = np.gradient(profiles, axis=0)
        windows = sliding_window_view(
            np.pad(edges, ((_ABOVE, _BELOW), (0, 0))), _ABOVE + _BELOW + 1, axis=0
        )
        for run in _runs(_fitted_rows(windows, rough))[:2]:
            in_pixels = (run + 0.5) * len(view.ink) / len(profiles)
            lines = _lines(view, in_pixels, repeats)
            track = RowTrack(gaps=np.diff(in_pixels).tolist(), lines=lines)
            yield _Found(track, _worth(windows[np.rint(run).astype(int)]))


def _worth(rows: Floats) -> float:
    flat = rows.reshape(len(rows), -1)
    flat = flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-12)
    return float(np.square(np.maximum((flat[1:] * flat[:-1]).sum(axis=1), 0)).sum())


def _without_rules(ink: Floats, pitch: float) -> Floats:
    long_line = np.ones((1, 2 * round(2 * pitch) + 1), np.uint8)
    return np.asarray(cv2.morphologyEx(ink, cv2.MORPH_TOPHAT, long_line))


def _profiles(ink: Floats, pitch: float) -> Floats:
    """The profiles of narrow strips, resampled to `_PITCH`."""
    height, width = ink.shape
    strips = strip_profiles(ink, int(np.clip(width / pitch / 1.5, 4, 96)))
    # Without a blur, a thin rule seems to lie at the middle of a pixel.
    strips = smoothed(strips, max(_LEAST_BLUR, pitch / _PITCH))
    size = (strips.shape[1], round(height * _PITCH / pitch))
    return np.asarray(cv2.resize(strips, size, interpolation=cv2.INTER_CUBIC))


def _rough_rows(profiles: Floats) -> tuple[Floats, Floats]:
    """The middle of each line of text, and how strongly each strip repeats at the pitch."""
    waves = smoothed(profiles, _PITCH / 7) - smoothed(profiles, _PITCH / 2.5)
    repeats = (waves[_PITCH:] * waves[:-_PITCH]).sum(axis=0)
    weights = np.maximum(repeats, 0) / (np.square(waves).sum(axis=0) + 1e-9)
    profile = waves @ weights
    return _peaks(profile, reach=0.6 * _PITCH, least=0.25 * profile.std()), repeats


def _fitted_rows(windows: Floats, rough: Floats) -> Floats:
    """Make a template from the rows that we have, find the rows with it, and repeat.

    `windows` has, for each position and strip, what a row there would look like.
    """
    taper = np.minimum(1, 3 * np.hanning(_ABOVE + _BELOW + 3)[1:-1])
    positions = rough
    for _ in range(3):
        runs = _runs(positions)
        if not runs:
            break
        samples = windows[np.rint(runs[0]).astype(int)]
        template = np.median(samples, axis=0)
        # A strip counts for more if its rows differ less from each other.
        spread = np.median(np.square(samples - template).mean(axis=2), axis=0)
        weights = 1 / (spread + 0.03 * np.square(template).mean() + 1e-12)
        kernel = template * weights[:, None] * taper
        perfect_fit = (kernel * template).sum() + 1e-12
        fit = np.einsum("ysk,sk->y", windows, kernel) / perfect_fit
        positions = _peaks(fit, reach=0.62 * _PITCH, least=0.4)
    return positions


def _peaks(values: Floats, *, reach: float, least: float) -> Floats:
    """Where the values are the highest within `reach`, to a fraction of a step."""
    radius = round(reach)
    highest = sliding_window_view(np.pad(values, radius, mode="edge"), 2 * radius + 1).max(axis=1)
    before, middle, after = values[:-2], values[1:-1], values[2:]
    is_peak = (middle == highest[1:-1]) & (middle > before) & (middle > least)
    (found,) = np.nonzero(is_peak)
    rise = middle[found] - before[found]
    fall = middle[found] - after[found]
    return np.asarray(found + 1 + (rise - fall) / (rise + fall) / 2)


def _runs(positions: Floats) -> list[Floats]:
    """The stretches of rows that are about a pitch apart, longest first.

    A stretch goes on over a few other gaps, such as those of wrapped rows.
    """
    gaps = np.diff(positions)
    (regular,) = np.nonzero((gaps > 0.72 * _PITCH) & (gaps < 1.35 * _PITCH))
    is_break = (np.diff(regular) > 5) | (np.diff(positions[regular]) > 14 * _PITCH)
    groups = np.split(regular, np.nonzero(is_break)[0] + 1)
    groups = sorted(groups, key=len, reverse=True)
    runs = []
    for group in groups:
        # A lone gap at either end is a toolbar or a footer.
        paired = group[:-1][np.diff(group) == 1]
        if len(paired) >= FEWEST_ROWS:
            runs.append(positions[paired[0] : paired[-1] + 3])
    return runs


def _lines(view: Straightened, positions: Floats, repeats: Floats) -> list[Line]:
    """Each row as a line across the table, in the picture as it was given."""
    (used,) = np.nonzero(np.maximum(repeats, 0) >= 0.05 * repeats.max())
    strip_width = view.ink.shape[1] / len(repeats)
    left = used[0] * strip_width
    right = (used[-1] + 1) * strip_width
    ends = np.array([[(left, y), (right, y)] for y in positions])
    in_picture = cv2.perspectiveTransform(ends, view.to_picture)
    shares = np.clip(in_picture, 0, 1).round(5).reshape(-1, 4)
    return [(x1, y1, x2, y2) for x1, y1, x2, y2 in shares.tolist()]
