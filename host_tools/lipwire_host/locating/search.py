"""Searches a few pictures of one scene for a mouth: in whole faces first, and then everywhere."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles
from lipwire.faces.detector import LEFT_EYE, MOUTH, RIGHT_EYE, FaceDetector
from lipwire.faces.network import SIDE
from lipwire_host.locating.cues import line_overrun, movement
from lipwire_host.locating.lips import LipFitter, Lips, Sighting, median_of

Item = TypeVar("Item")
Region = tuple[slice, slice]  # rows and columns
WHOLE = slice(0, None), slice(0, None)

SAMPLES = 12  # pictures that a search can use
JUDGED = 6  # of those, how many a candidate is judged on
# Limits on `LipFitter.doubt`: the search ends at once; it is a mouth; a mouth that the wearer points at.
CLEAR_DOUBT, MAX_DOUBT, MAX_POINTED_DOUBT = 1.8, 2.35, 2.8
START_WIDTHS = (0.55, 0.3, 0.18)  # shares of the picture's width
START_SPACING = np.array([0.6, 0.45])  # in mouth widths, across and down
CANDIDATES = 2  # judged for each start width
SAME_PLACE, SAME_LOG_WIDTH = 0.15, 0.3
LEAST_WIDTH_PIXELS, EDGE_MARGIN = 12, 0.18  # the margin is in mouth widths, and twice that at the sides
EYE_OPENING = 0.2  # lips come closer than this share of their width now and then, and an eye's lids do not
FINGER_OVERRUN = 0.6  # see `line_overrun`
HIDDEN_DRIFT = 0.25  # with the mouth covered, the fit leaves its place for the nose or the chin
EXPECTED_BONUS = 0.5  # less doubt where a whole face has its mouth, or where all starts lead
MOVING_BONUS, TALKING_MOVEMENT = 0.6, 0.1  # less doubt for a place that moves as talking lips do
LEAST_FACE_LOGIT = -1.0  # low, since the landmark network then confirms the face
MOUTH_TO_EYES = 0.8  # a mouth's width, as a share of the distance between the eyes
FACE_ZOOMS = (1.0, 0.55)  # the detector misses a face that fills the picture
BAR_SPREAD = 0.03  # of the levels within a letterbox's bar, as a share of the whole picture's


class Found(NamedTuple):
    """A place that may be a mouth, in each of the pictures that it was judged on."""

    sightings: list[Sighting]
    doubt: float

    @property
    def lips(self) -> Lips:
        return median_of([lips for _, lips in self.sightings])


class MouthFinder:
    """Takes a few grey pictures of one scene, all of one size. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._fitter, self._detector = LipFitter(), FaceDetector()

    def find(self, pictures: Sequence[Bytes]) -> Lips | None:
        """The mouth's median place, or None if there is no mouth or it is hidden."""
        best = self._search(pictures)
        return best.lips if best and best.doubt <= MAX_DOUBT else None

    def sightings(self, pictures: Sequence[Bytes], region: Region = WHOLE) -> list[Sighting]:
        """The mouth in some of the pictures, or nothing."""
        best = self._search(pictures, region)
        return best.sightings if best and best.doubt <= MAX_DOUBT else []

    def near(self, pictures: Sequence[Bytes], guess: Lips) -> Lips | None:
        """The mouth whose middle is within half its width of `guess`, if there is one."""
        found = self._near(pictures, guess)
        return found.lips if found else None

    def at_oval(self, pictures: Sequence[Bytes], oval: Lips) -> list[Sighting]:
        """The oval wins. The networks only refine it, or follow a mouth that has clearly moved a little."""
        found = self._near(pictures, oval)
        if found and (found.doubt <= CLEAR_DOUBT or abs(found.lips.y - oval.y) < SAME_PLACE * oval.width):
            return found.sightings
        return [Sighting(picture, oval) for picture in evenly(pictures, JUDGED)]

    def is_upside_down(self, pictures: Sequence[Bytes]) -> bool:
        """Whether the pictures show a mouth more clearly after half a turn."""
        both_ways = list(pictures), [np.array(picture[::-1, ::-1]) for picture in pictures]
        faces, turned_faces = (len(self._whole_faces(evenly(way, JUDGED))) for way in both_ways)
        if faces > turned_faces:  # its mouth is out of view, and once turned, an eye can pass for one
            return False
        turned = self._search(both_ways[1])
        if not turned or turned.doubt > MAX_DOUBT:
            return False
        upright = self._search(pictures)
        return not upright or upright.doubt > turned.doubt

    def _near(self, pictures: Sequence[Bytes], guess: Lips) -> Found | None:
        found = self._judge([Sighting(picture, guess) for picture in evenly(pictures, JUDGED)], steps=5)
        if not found or found.doubt > MAX_POINTED_DOUBT:
            return None
        return found if math.dist(found.lips[:2], guess[:2]) < guess.width / 2 else None

    def _search(self, pictures: Sequence[Bytes], region: Region = WHOLE) -> Found | None:
        pictures = evenly(pictures, SAMPLES)
        rows, columns = _inside_bars(pictures, region)
        parts = [np.array(picture[rows, columns]) for picture in pictures]
        best = None
        for found in self._candidates(parts):
            best = found if best is None or found.doubt < best.doubt else best
            if best.doubt <= CLEAR_DOUBT:
                break
        if best is None:
            return None
        wholes = {id(part): picture for part, picture in zip(parts, pictures, strict=True)}
        moved = [
            Sighting(wholes[id(part)], lips.moved(columns.start, rows.start)) for part, lips in best.sightings
        ]
        return Found(moved, best.doubt)

    def _candidates(self, pictures: list[Bytes]) -> Iterator[Found]:
        if faces := self._whole_faces(evenly(pictures, JUDGED)):
            # Only the face's own mouth is tried, since an eye or a pair of nostrils is much like one.
            found, expected = self._judge(faces, steps=2), median_of([lips for _, lips in faces])
            if found and abs(found.lips.y - expected.y) < HIDDEN_DRIFT * expected.width:
                yield Found(faces, found.doubt - EXPECTED_BONUS * _talking(faces))
            return
        for share in START_WIDTHS:
            starts = zip(cycle(pictures), _starts(pictures[0].shape, share))
            for guess, agreement in _agreed(np.array([self._fitter.fit(*start) for start in starts])):
                if found := self._judge([Sighting(picture, guess) for picture in evenly(pictures, JUDGED)]):
                    yield found._replace(doubt=found.doubt - EXPECTED_BONUS * (2 * agreement - 1))

    def _judge(self, guesses: list[Sighting], steps: int = 3) -> Found | None:
        fits = [Sighting(picture, self._fitter.fit(picture, guess, steps)) for picture, guess in guesses]
        lips = median_of([fit.lips for fit in fits])
        (height, width), margin = fits[0].picture.shape, lips.width * EDGE_MARGIN
        whole = 2 * margin < lips.x < width - 2 * margin and margin < lips.y < height - margin
        if not whole or lips.width < LEAST_WIDTH_PIXELS:
            return None
        talking = _talking(fits)
        if talking < 1 and all(self._fitter.opening(*fit) > EYE_OPENING for fit in fits):
            return None
        if talking < 1 and np.median([line_overrun(*fit) for fit in fits]) > FINGER_OVERRUN:
            return None
        doubt = float(np.median([self._fitter.doubt(*fit) for fit in fits]))
        return Found(fits, doubt - MOVING_BONUS * talking)

    def _whole_faces(self, pictures: list[Bytes]) -> list[Sighting]:
        """The place of the largest face's mouth, seen or not. Nothing, unless half the pictures have one."""
        faces: list[Sighting] = []
        for number, picture in enumerate(pictures):
            if lips := next(filter(None, (self._largest_face(picture, zoom) for zoom in FACE_ZOOMS)), None):
                faces.append(Sighting(picture, lips))
            elif number + 1 - len(faces) > len(pictures) / 2:
                return []
        return faces

    def _largest_face(self, picture: Bytes, zoom: float) -> Lips | None:
        fits = (self._fitter.fit_whole_face(picture, guess) for guess in self._detected(picture, zoom))
        return max(filter(None, fits), key=lambda lips: lips.width, default=None)

    def _detected(self, picture: Bytes, zoom: float) -> Iterator[Lips]:
        scale = zoom * SIDE / max(picture.shape)
        size = np.maximum(np.rint(np.multiply(picture.shape[::-1], scale)).astype(int), 1)
        small = cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
        low, high = np.percentile(small, (1, 99))
        before = (SIDE - size) // 2
        margins = np.column_stack([before, SIDE - size - before])[::-1]
        square = np.pad(np.clip((small - low) / (high - low + 8), 0, 1), margins, "edge")
        for face in self._detector.detect(square, LEAST_FACE_LOGIT):
            points = (face.points - before) / scale
            across, down = points[LEFT_EYE] - points[RIGHT_EYE]
            if points[[LEFT_EYE, RIGHT_EYE], 1].min() > 0:
                x, y = points[MOUTH]
                yield Lips(x, y, MOUTH_TO_EYES * np.hypot(across, down), np.arctan2(down, across))


def _talking(sightings: list[Sighting]) -> float:
    """From 0 for a place that keeps its shape, to 1."""
    return min(max(movement(sightings) / TALKING_MOVEMENT, 0), 1)


def evenly(items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[int((i + 0.5) * len(items) / count)] for i in range(count)]


def _inside_bars(pictures: list[Bytes], region: Region) -> Region:
    """What remains of `region` without a letterbox's plain bars."""
    mean = np.mean([picture[region] for picture in pictures], axis=0, dtype=np.float32)
    used = (
        np.flatnonzero(mean.std(axis) > BAR_SPREAD * mean.std()) + region[1 - axis].start for axis in (1, 0)
    )
    rows, columns = (
        slice(int(lines[0]), int(lines[-1]) + 1) if len(lines) > LEAST_WIDTH_PIXELS else given
        for lines, given in zip(used, region, strict=True)
    )
    return rows, columns


def _starts(shape: tuple[int, ...], share: float) -> list[Lips]:
    size = np.array(shape[::-1])
    width = share * min(size[0], 2 * size[1])
    across, down = np.clip(np.rint(size / (START_SPACING * width)), 3, 10).astype(int)
    xs, ys = np.linspace(0, size[0], across + 2)[1:-1], np.linspace(0, size[1], down + 2)[1:-1]
    return [Lips(x, y, width) for y in ys for x in xs]


def _agreed(fits: Doubles) -> Iterator[tuple[Lips, float]]:
    """The middles of the largest groups of fits that agree, each with its share of all the fits."""
    count = len(fits)
    for _ in range(CANDIDATES):
        if not len(fits):
            return
        places, widths = fits[:, :2], fits[:, 2]
        near = np.linalg.norm(places - places[:, None], axis=2) < SAME_PLACE * widths[:, None]
        agree = near & (abs(np.log(widths / widths[:, None])) < SAME_LOG_WIDTH)
        largest = agree.sum(1).argmax()
        if agree[largest].sum() > 1:
            yield Lips(*np.median(fits[agree[largest]], axis=0).tolist()), agree[largest].sum() / count
        fits = fits[~near[largest]]
