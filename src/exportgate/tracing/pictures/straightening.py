"""Finding the ink in a picture, and warping it so that the rows of its table are level."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.floating]

_MOST_PIXELS = 4_000_000
_LONGEST_SIDE = 6000
_MOST_DEGREES = 15
_STRIPS = 48


@dataclass(frozen=True)
class Straightened:
    ink: Floats
    """0 for the paper, and up to 1 for what is written on it."""
    to_picture: Floats
    """The homography from a pixel of `ink` to shares of the picture's width and height."""


def straighten(image: Image.Image) -> list[Straightened]:
    """The picture as it is, and on its side too if that is how its lines seem to run."""
    grey = _dark_on_light(_grey(image))
    height, width = grey.shape
    to_shares = np.diag([1 / width, 1 / height, 1])
    upright = _ink(grey)
    views = [_levelled(upright, to_shares)]
    sideways = _ink(np.ascontiguousarray(grey.T))
    if _line_strength(sideways) > _line_strength(upright):
        views.append(_levelled(sideways, to_shares[:, [1, 0, 2]]))
    return views


def _levelled(ink: Floats, to_shares: Floats) -> Straightened:
    height, width = ink.shape
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    warp = np.eye(3)
    level = ink
    # Each pass sees a sharper picture than the one before, and searches a smaller range.
    for degrees, fan_degrees, steps in ((_MOST_DEGREES, 0, 75), (3, 5, 12), (0.4, 0.6, 5)):
        slope, fan = _best_slopes(level, degrees, fan_degrees, steps)
        warp = warp @ _levelling(slope, fan)
        matrix = centre @ warp @ np.linalg.inv(centre)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        level = np.asarray(cv2.warpPerspective(ink, matrix, (width, height), flags=flags))
    return Straightened(level, to_shares @ matrix)


def _line_strength(ink: Floats) -> float:
    """How much of the ink lies in level lines that are longer than a few letters."""
    profiles = strip_profiles(ink, max(ink.shape[1] * 16 // max(ink.shape), 1))
    return float(np.abs(smoothed(profiles, 2) - smoothed(profiles, 12)).mean())


def strip_profiles(ink: Floats, count: int) -> Floats:
    """Cut the picture into upright strips. Each column of the result is one strip's mean."""
    return np.asarray(cv2.resize(ink, (count, len(ink)), interpolation=cv2.INTER_AREA))


def smoothed(profiles: Floats, sigma: float) -> Floats:
    """Blur each column by itself."""
    return np.asarray(cv2.GaussianBlur(profiles, (1, 0), sigmaX=0, sigmaY=sigma))


def _grey(image: Image.Image) -> Floats:
    shrink = max(
        math.sqrt(image.width * image.height / _MOST_PIXELS), max(image.size) / _LONGEST_SIDE
    )
    grey = image.convert("L")
    if shrink > 1:
        size = (math.ceil(image.width / shrink), math.ceil(image.height / shrink))
        grey = grey.resize(size, Image.Resampling.BICUBIC)
    return np.asarray(grey, dtype=np.float32)


def _dark_on_light(grey: Floats) -> Floats:
    """Text is the rare extreme. If that is lighter than its surroundings, the theme is dark."""
    sample = grey[::2, ::2]
    contrast = sample - cv2.medianBlur(sample.astype(np.uint8), 21)
    if np.mean(contrast * contrast * contrast) > 0:
        return 255 - grey
    return grey


def _ink(grey: Floats) -> Floats:
    """How much darker each pixel is than the paper above and below it.

    That leaves text and level rules. Shadows, upright rules and the edges of panels vanish.
    """
    reach = max(len(grey) // 60, 10) * 2 + 1
    calm = cv2.blur(grey, (3, 1))
    paper = cv2.morphologyEx(calm, cv2.MORPH_CLOSE, np.ones((reach, 1), np.uint8))
    # The floor keeps the noise in a dark background from passing for ink.
    return np.asarray((paper - calm) / np.maximum(paper, 0.5 * paper.max() + 1), np.float32)


def _best_slopes(
    ink: Floats, degrees: float, fan_degrees: float, steps: int
) -> tuple[float, float]:
    """The slope of the middle row, and how much it grows with each pixel further down.

    In a photo the rows fan out from one point. Summed along the right fan, the strips give the
    sharpest profile.
    """
    height, width = ink.shape
    profiles = np.sqrt(np.maximum(strip_profiles(ink, _STRIPS), 0) + 0.01)
    fine = max(1.0, width * math.radians(degrees) / steps / 5)
    detail = smoothed(profiles, fine) - smoothed(profiles, 3 * fine)
    strips = np.ascontiguousarray(detail.T)
    across = ((np.arange(_STRIPS) + 0.5) / _STRIPS - 0.5)[:, None] * width
    down = np.arange(height)[None, :]
    strip_numbers = np.repeat(np.arange(_STRIPS, dtype=np.float32)[:, None], height, axis=1)
    level = np.broadcast_to(down, strips.shape).astype(np.float32)
    by_slope = np.broadcast_to(across, strips.shape).astype(np.float32)
    by_fan = (across * (down - height / 2)).astype(np.float32)

    def sharpness(slopes: tuple[float, float]) -> float:
        slope, fan = slopes
        positions = level + slope * by_slope + fan * by_fan
        moved = cv2.remap(strips, positions, strip_numbers, cv2.INTER_LINEAR)
        return float(np.square(moved.sum(axis=0)).sum())

    # The smallest come first, so that a blank picture stays as it is.
    shares = sorted(np.linspace(-1, 1, 2 * steps + 1).tolist(), key=abs)
    slopes = [share * math.radians(degrees) for share in shares]
    fans = [0.0]
    if fan_degrees:
        fans = [share * math.radians(fan_degrees) * 2 / max(height, width / 2) for share in shares]
    return max(((slope, fan) for slope in slopes for fan in fans), key=sharpness)


def _levelling(slope: float, fan: float) -> Floats:
    """The homography, about the centre, that takes level lines to those of this fan."""
    angle = math.atan(slope)
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [-fan, 0, 1]])
