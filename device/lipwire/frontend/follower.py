"""Follows one person's face through a stream. It needs no model, and looks at no later frame.

The networks find the face, and fit it again when its look has changed. Between those frames a small
template of the eyes and nose, which do not move in talk, is tracked by Gauss-Newton steps.
"""

import cmath
import math
from collections.abc import Callable

import numpy as np

from lipwire.arrays import Bytes, Floats, image_kernel
from lipwire.events import GAP_SECONDS
from lipwire.frontend.face import ZOOMS, Face, faces_in, fit_face
from lipwire.frontend.patches import Placing, Region
from lipwire.frontend.tracker import LOG_LEVEL, steering_of
from lipwire.model.settings import FollowerSettings

Likeness = Callable[[Bytes, Face], float]  # how much a frame's face is like the wearer's, up to 1

# The template: its shape, its pixels to a span, and how many spans its centre is above the mouth.
EYES_SHAPE, EYES_SPAN, EYES_RISE = (16, 22), 18, 0.66
EYES_MARGIN = 6  # of its pixels, that it can move in one frame
MOST_STEPS, SETTLED_STEP = 5, 0.15
SAME_FACE_SPANS = 0.5
SAME_FRAME_STEP = 13  # pixels between those that tell a repeated frame
LIKENESS_FALL = 0.03  # at most, from one look to the next
PLACE_WEIGHT = 0.05  # of likeness, for a frame's width from where the wearer was


class EyesTracker:
    """Tracks the face as it looked in one frame."""

    def __init__(self, luma: Bytes, face: Face) -> None:
        placing = _eyes_of(face)
        template = _shading_removed(Region(luma, placing, EYES_SHAPE).patch(placing))
        steering = steering_of(template.reshape(EYES_SHAPE).astype(np.float64))
        self._weights = np.vstack([steering, template], dtype=np.float32)

    def track(self, luma: Bytes, face: Face) -> tuple[Face, float]:
        """From a guess. Also returns how well the template matches, up to 1."""
        placing = _eyes_of(face)
        region = Region(luma, placing, EYES_SHAPE, EYES_MARGIN)
        for _ in range(MOST_STEPS):
            patch = _shading_removed(region.patch(placing))
            across, down, grow, turn, match = (self._weights @ patch).tolist()
            gain = 1 / max(match, 0.3)
            shift, change = (
                _limited(complex(across, down) * gain, 1.5),
                _limited(complex(grow, turn) * gain, 0.05),
            )
            placing = Placing(placing.centre + shift * placing.step, placing.step * cmath.exp(change))
            if abs(shift) < SETTLED_STEP:
                break
        span = placing.step * EYES_SPAN
        return Face(placing.centre + 1j * EYES_RISE * span, span, face.mouth_width), match


class FaceFollower:
    """Use it from one thread at a time.

    Of several faces it takes the one with the greatest `likeness`, and the nearest to `home`, which is in
    shares of the frame. While `refused` is set, the only faces in view are taken for other people's.
    """

    def __init__(
        self,
        settings: FollowerSettings | None = None,
        home: tuple[float, float] = (0.5, 0.5),
        likeness: Likeness | None = None,
    ) -> None:
        self._settings, self._home = settings or FollowerSettings(), home
        self._likeness: Likeness = likeness or self._nearness
        self.reset()

    def reset(self) -> None:
        self.refused = False
        self._eyes: EyesTracker | None = None  # None while the face is lost
        self._face: Face | None = None  # as last tracked
        self._shown: Face | None = None  # smoothed
        self._shape: tuple[int, ...] = ()
        self._content, self._searches = b"", 0
        self._seconds = self._seen_seconds = self._fitted_seconds = self._search_seconds = -math.inf
        self._wearer_likeness = 0.0
        self._other: Face | None = None
        self._other_likeness, self._other_seconds = 0.0, -math.inf  # of the last face seen beside the wearer

    def follow(self, luma: Bytes, seconds: float) -> Face | None:
        """The face in the next frame, or None if it is not seen."""
        if luma.shape != self._shape or seconds < self._seconds - GAP_SECONDS:
            self.reset()
        content = luma[::SAME_FRAME_STEP, ::SAME_FRAME_STEP].tobytes()
        if content == self._content and self._shown:  # so that a frozen camera gives a frozen picture
            return self._shown
        elapsed = min(max(seconds - self._seconds, 0), GAP_SECONDS)
        self._shape, self._content, self._seconds = luma.shape, content, seconds
        if self._eyes:
            self._track(luma)
        if seconds >= self._search_seconds:
            self._search(luma)
        if self._eyes and self._face:
            self._shown, self._seen_seconds = self._smoothed(self._face, elapsed), seconds
        return self._shown

    def _track(self, luma: Bytes) -> None:
        assert self._eyes and self._face
        settings, age = self._settings, self._seconds - self._fitted_seconds
        tracked, match = self._eyes.track(luma, self._face)
        held = match >= settings.lost_below_match
        self._face = tracked if held else self._face
        wait = settings.fit_every_seconds if match >= settings.fit_below_match else settings.least_fit_seconds
        if held and age < wait:
            return
        fitted, self._fitted_seconds = fit_face(luma, self._face, 1 if held else 2), self._seconds
        if fitted and held and tracked.distance(fitted) < SAME_FACE_SPANS:
            # The landmarks are noisier than the template, so they only keep it from drifting.
            self._take(luma, tracked.towards(fitted, settings.fit_gain))
        elif fitted and self._likeness(luma, fitted) >= self._least_likeness():
            self._take(luma, fitted)
        elif fitted or not held:
            self._eyes, self._shown, self._searches, self._search_seconds = None, None, 0, self._seconds

    def _search(self, luma: Bytes) -> None:
        """Looks for the wearer; or, while following, for a face that is more like the wearer's."""
        settings, followed = self._settings, self._face if self._eyes else None
        zooms = ZOOMS[:1] if followed else [ZOOMS[self._searches % 2]] if self._searches else ZOOMS
        guesses = next(filter(None, (faces_in(luma, zoom) for zoom in zooms)), [])
        others = [guess for guess in guesses if not followed or followed.distance(guess) > SAME_FACE_SPANS]
        faces = filter(None, (fit_face(luma, guess, 2) for guess in others))
        judged = [(self._likeness(luma, face), face) for face in faces]
        place = self._face.mouth if self._face else complex(*np.multiply(self._home, luma.shape[::-1]))
        judged.sort(key=lambda one: PLACE_WEIGHT * abs(one[1].mouth - place) / luma.shape[1] - one[0])
        if followed:
            likeness = self._likeness(luma, followed)  # it dips while the mouth is wide open
            self._wearer_likeness = max(likeness, self._wearer_likeness - LIKENESS_FALL)
        least = self._wearer_likeness + settings.likeness_margin / 2 if followed else self._least_likeness()
        if judged and judged[0][0] >= least and (followed or not self._is_bystander(judged[0][1])):
            if followed:
                judged.insert(1, (self._wearer_likeness, followed))
            self._wearer_likeness, face = judged.pop(0)
            self._take(luma, face)
            self._shown = None
        if judged and self._eyes:
            self._other = judged[0][1]
            self._other_likeness, self._other_seconds = self._likeness(luma, judged[0][1]), self._seconds
        self.refused = bool(judged) and not self._eyes
        self._searches += 1
        pause = min(settings.least_fit_seconds * self._searches / 2, settings.search_every_seconds)
        self._search_seconds = self._seconds + (settings.look_around_seconds if self._eyes else pause)

    def _is_bystander(self, face: Face) -> bool:
        """Whether it is still where somebody else was. Likeness alone cannot part two similar faces."""
        if not (self._other and self._face):
            return False
        is_recent = self._seconds - self._other_seconds < self._settings.bystander_seconds
        return is_recent and face.distance(self._other) < min(1, face.distance(self._face))

    def _least_likeness(self) -> float:
        """It falls while the wearer is away, since the light may change, but not to a bystander's."""
        settings = self._settings
        away = min(self._seconds - self._seen_seconds, 1e6) / settings.patience_seconds
        least = self._wearer_likeness - settings.likeness_margin * (1 + away)
        if self._seconds - self._other_seconds < settings.bystander_seconds:
            least = max(least, (self._wearer_likeness + self._other_likeness) / 2)
        return max(least, settings.least_likeness)

    def _nearness(self, luma: Bytes, face: Face) -> float:
        """Without a model, the wearer is told from a bystander by where each of them was."""
        apart = abs(face.mouth - self._face.mouth) / math.hypot(*luma.shape) if self._face else 0
        return 1 - self._settings.likeness_margin * apart

    def _take(self, luma: Bytes, face: Face) -> None:
        self._eyes, self._face, self._fitted_seconds = EyesTracker(luma, face), face, self._seconds

    def _smoothed(self, face: Face, elapsed: float) -> Face:
        """A blink or a new fit moves the ROI slowly, and the head moves it at once."""
        if not (shown := self._shown):
            return face
        slow, quick = 1 - math.exp(-elapsed / self._settings.smooth_seconds), self._settings.quick_spans
        moved, changed = shown.distance(face) / quick, abs(face.span / shown.span - 1) / quick
        mouth = shown.towards(face, min(slow + moved**2 / (1 + moved**2), 1)).mouth
        return shown.towards(face, min(slow + changed**2 / (1 + changed**2), 1))._replace(mouth=mouth)


def _eyes_of(face: Face) -> Placing:
    return Placing(face.mouth - 1j * EYES_RISE * face.span, face.span / EYES_SPAN)


def _limited(change: complex, most: float) -> complex:
    return change * most / max(abs(change), most)


@image_kernel
def _shading_removed(patch: Floats) -> Floats:
    """The logarithm, flat and of length 1, less its mean and its slopes, which are the light's."""
    rows, columns = patch.shape
    logs = np.empty(rows * columns, np.float32)
    mean = down = across = energy = 0.0
    for y in range(rows):
        for x in range(columns):
            level = logs[y * columns + x] = LOG_LEVEL[np.uint32(4 * patch[y, x])]
            mean += level / len(logs)
            down += level * (y - (rows - 1) / 2) * (12 / (len(logs) * (rows**2 - 1)))
            across += level * (x - (columns - 1) / 2) * (12 / (len(logs) * (columns**2 - 1)))
    for y in range(rows):
        for x in range(columns):
            logs[y * columns + x] -= mean + down * (y - (rows - 1) / 2) + across * (x - (columns - 1) / 2)
            energy += logs[y * columns + x] ** 2
    for i in range(len(logs)):
        logs[i] /= np.sqrt(energy + 1e-3)
    return logs
