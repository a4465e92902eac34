"""Searches a few pictures of one scene for a mouth: in whole faces first, and then everywhere."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from lipwire.arrays import Bytes, Doubles
from lipwire.faces.detector import LEFT_EYE, MOUTH, RIGHT_EYE, FaceDetector
from lipwire.faces.network import SIDE
from lipwire_host.locating.lips import LipFitter, Lips, median_of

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
HIDDEN_DRIFT = 0.25  # with the mouth covered, the fit leaves its place for the nose or the chin
EXPECTED_BONUS = 0.5  # less doubt where a whole face has its mouth, or where all starts lead
LEAST_FACE_LOGIT = -1.0  # low, since the landmark network then confirms the face
MOUTH_TO_EYES = 0.8  # a mouth's width, as a share of the distance between the eyes
FACE_ZOOMS = (1.0, 0.55)  # the detector misses a face that fills the picture
BAR_SPREAD = 3  # grey levels within a letterbox's bar


class Found(NamedTuple):
    lips: Lips
    doubt: float


class MouthFinder:
    """Takes grey pictures of one size, in which the mouth is at about one place. One thread at a time."""

    def __init__(self) -> None:
        self._fitter, self._detector = LipFitter(), FaceDetector()

    def find(self, pictures: Sequence[Bytes], max_doubt: float = MAX_DOUBT) -> Lips | None:
        """The mouth, or None if there is none or it is hidden."""
        best = self._search(pictures)
        return best.lips if best and best.doubt <= max_doubt else None

    def near(self, pictures: Sequence[Bytes], guess: Lips) -> Lips | None:
        """The mouth whose middle is within half its width of `guess`, if there is one."""
        found = self._judge([(picture, guess) for picture in evenly(pictures, JUDGED)], steps=5)
        close = found and np.hypot(found.lips.x - guess.x, found.lips.y - guess.y) < guess.width / 2
        return found.lips if found and close and found.doubt <= MAX_POINTED_DOUBT else None

    def is_upside_down(self, pictures: Sequence[Bytes]) -> bool:
        """Whether the pictures show a mouth more clearly after half a turn."""
        upright, turned = self._search(pictures), self._search([picture[::-1, ::-1] for picture in pictures])
        return bool(turned and turned.doubt <= MAX_DOUBT and not (upright and upright.doubt <= turned.doubt))

    def _search(self, pictures: Sequence[Bytes]) -> Found | None:
        pictures = evenly(pictures, SAMPLES)
        rows, columns = _inside_bars(pictures)
        pictures = [np.ascontiguousarray(picture[rows, columns]) for picture in pictures]
        best = None
        for found in self._candidates(pictures):
            best = found if best is None or found.doubt < best.doubt else best
            if best.doubt <= CLEAR_DOUBT:
                break
        if best is None:
            return None
        return Found(
            best.lips._replace(x=best.lips.x + columns.start, y=best.lips.y + rows.start), best.doubt
        )

    def _candidates(self, pictures: list[Bytes]) -> Iterator[Found]:
        if faces := self._whole_faces(evenly(pictures, JUDGED)):
            # Only the face's own mouth is tried, since an eye or a pair of nostrils is much like one.
            found, expected = self._judge(faces, steps=2), median_of([lips for _, lips in faces])
            if found and abs(found.lips.y - expected.y) < HIDDEN_DRIFT * expected.width:
                yield Found(expected, found.doubt - EXPECTED_BONUS)
            return
        for share in START_WIDTHS:
            starts = zip(cycle(pictures), _starts(pictures[0].shape, share))
            for guess, agreement in _agreed(np.array([self._fitter.fit(*start) for start in starts])):
                if found := self._judge([(picture, guess) for picture in evenly(pictures, JUDGED)]):
                    yield Found(found.lips, found.doubt - EXPECTED_BONUS * (2 * agreement - 1))

    def _judge(self, guesses: list[tuple[Bytes, Lips]], steps: int = 3) -> Found | None:
        fits = [(picture, self._fitter.fit(picture, guess, steps)) for picture, guess in guesses]
        lips = median_of([fit for _, fit in fits])
        (height, width), margin = fits[0][0].shape, lips.width * EDGE_MARGIN
        whole = 2 * margin < lips.x < width - 2 * margin and margin < lips.y < height - margin
        if not whole or lips.width < LEAST_WIDTH_PIXELS:
            return None
        if min(self._fitter.opening(*fit) for fit in fits) > EYE_OPENING:
            return None
        return Found(lips, float(np.median([self._fitter.doubt(*fit) for fit in fits])))

    def _whole_faces(self, pictures: list[Bytes]) -> list[tuple[Bytes, Lips]]:
        """The pictures that show a face, each with the place of its largest face's mouth, seen or not."""
        faces = []
        for picture in pictures:
            for zoom in FACE_ZOOMS:
                fits = (
                    self._fitter.fit_whole_face(picture, guess) for guess in self._detected(picture, zoom)
                )
                if largest := max(filter(None, fits), key=lambda lips: lips.width, default=None):
                    faces.append((picture, largest))
                    break
        return faces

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


def evenly(pictures: Sequence[Bytes], count: int) -> list[Bytes]:
    count = min(count, len(pictures))
    return [pictures[int((i + 0.5) * len(pictures) / count)] for i in range(count)]


def _inside_bars(pictures: list[Bytes]) -> tuple[slice, slice]:
    """The rows and columns that remain without a letterbox's plain bars."""
    mean = np.mean(pictures, axis=0, dtype=np.float32)
    used = (np.flatnonzero(mean.std(axis) > BAR_SPREAD / 2) for axis in (1, 0))
    rows, columns = (
        slice(int(lines[0]), int(lines[-1]) + 1) if len(lines) > LEAST_WIDTH_PIXELS else slice(0, None)
        for lines in used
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
