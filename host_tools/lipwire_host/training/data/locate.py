"""Finds the mouth once, in recordings that may show a whole face: a dark line where the face deforms."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles, Floats
from lipwire.frontend.tracker import band_pass
from lipwire.model.tables import TEMPLATE_SHAPE
from lipwire_host.training.data.templates import MOUTH_PIXELS, generic_mouth

SAMPLES = 24
PAIR_SECONDS = 0.09  # the least time between the two pictures of a sample
SAMPLE_SIDE, FLOW_SIDE = 720, 240
LINE_END = 0.35  # the corners are where the line fades to this share of its darkness
WIDTHS = np.geomspace(0.05, 0.9, 18)  # of the mouth, as shares of the picture's width


class Mouth(NamedTuple):
    """As shares of the picture's width, its height, and its width again."""

    x: float
    y: float
    width: float


def find_mouth(pairs: Iterable[tuple[Bytes, Bytes]]) -> Mouth:
    """`pairs` are pictures about a tenth of a second apart, most of them taken during speech."""
    samples = _spread(pairs)
    deforming = _deformation(samples)
    pictures = [picture for picture, _ in samples]
    width = float(np.median([max(_lines(picture, deforming, WIDTHS))[1].width for picture in pictures[::4]]))
    # The match fixes the place well but the size only roughly, so the line is then measured.
    for _ in range(2):
        mouths = [max(_lines(picture, deforming, np.array([width])))[1] for picture in pictures]
        profile = np.mean([_darkness(*seen) for seen in zip(pictures, mouths, strict=True)], axis=0)
        width = min(width * float(np.clip(_line_length(profile) / (MOUTH_PIXELS / 2), 0.6, 1.5)), 1)
    x, y, _ = np.median(mouths, axis=0).tolist()
    return Mouth(x, y, width)


def _spread(pairs: Iterable[tuple[Bytes, Bytes]]) -> list[tuple[Bytes, Bytes]]:
    """Evenly spaced ones, all of one size, from a stream of unknown length."""
    kept: list[tuple[Bytes, Bytes]] = []
    stride, size = 1, None
    for number, (before, after) in enumerate(pairs):
        if number % stride == 0:
            size = size or _fitting(before, min(SAMPLE_SIDE, max(before.shape)))
            kept.append((_resized(before, size), _resized(after, size)))
            if len(kept) == 2 * SAMPLES:
                kept, stride = kept[::2], 2 * stride
    return kept


def _fitting(picture: Bytes, side: int) -> tuple[int, int]:
    height, width = (max(round(length * side / max(picture.shape)), 32) for length in picture.shape)
    return width, height


def _resized(picture: Bytes, size: tuple[int, int]) -> Bytes:
    how = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(np.ascontiguousarray(picture), size, interpolation=how), np.uint8)


def _deformation(samples: list[tuple[Bytes, Bytes]]) -> Floats:
    """Where the picture usually changes in a way that the head's movement does not explain."""
    size = _fitting(samples[0][0], FLOW_SIDE)
    flow_finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow_finder.setFinestScale(1)

    def maps() -> Iterator[Floats]:
        for pair in samples:
            before, after = (_resized(picture, size) for picture in pair)
            down = flow_finder.calc(before, after, np.zeros(0))[..., 1]
            change = cv2.absdiff(before, after).astype(np.float32)
            yield np.asarray(cv2.GaussianBlur(abs(np.gradient(down, axis=0)) * change, (0, 0), 3), np.float32)

    # A blink is as large as a word, but rarer.
    return np.asarray(np.percentile(list(maps()), 65, axis=0), np.float32)


def _band_for(picture: Bytes, width: float) -> Floats:
    """The band-passed picture at the size that the model would see it, were the mouth `width` wide."""
    scale = MOUTH_PIXELS / (width * picture.shape[1])
    return band_pass(
        _resized(picture, (round(picture.shape[1] * scale), max(round(picture.shape[0] * scale), 4)))
    )


def _lines(picture: Bytes, deforming: Floats, widths: Doubles) -> Iterator[tuple[float, Mouth]]:
    """The best place for a mouth of each width, with its score."""
    template = generic_mouth().astype(np.float32)
    margins = [(side // 2, side // 2 - 1) for side in TEMPLATE_SHAPE]
    for width in widths[widths * picture.shape[1] >= min(24, widths[-1] * picture.shape[1] / 2)]:
        band = _band_for(picture, width)
        match = cv2.matchTemplate(np.pad(band, margins), template, cv2.TM_CCORR_NORMED)
        motion = cv2.GaussianBlur(cv2.resize(deforming, band.shape[::-1]), (0, 0), MOUTH_PIXELS / 10)
        score = match * np.sqrt(motion / (motion.max() + 1e-9))
        row, column = np.unravel_index(score.argmax(), score.shape)
        yield (
            float(score.max()),
            Mouth(float(column / band.shape[1]), float(row / band.shape[0]), float(width)),
        )


def _darkness(picture: Bytes, mouth: Mouth) -> Floats:
    """How dark the lip line is in each column, over twice the mouth's width."""
    band = _band_for(picture, mouth.width)
    down = cv2.GaussianBlur(band, (1, 0), sigmaX=0, sigmaY=3)
    centre = (mouth.x * band.shape[1], mouth.y * band.shape[0])
    strip = cv2.getRectSubPix(np.pad(band - down, 1), (MOUTH_PIXELS, 9), (centre[0] + 0.5, centre[1] + 0.5))
    return np.asarray(-strip.min(0), np.float32)


def _line_length(darkness: Floats) -> int:
    middle = len(darkness) // 2
    pale = darkness < LINE_END * np.percentile(darkness[middle // 2 : -middle // 2], 75)
    return sum(int(np.append(side, True).argmax()) for side in (pale[middle:], pale[middle - 1 :: -1]))
