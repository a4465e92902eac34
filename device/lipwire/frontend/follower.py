"""Follows one person's face through a stream. It needs no model, and looks at no later frame.

The networks find the face, and fit it again when its look has changed. Between those frames a small
template of the eyes and nose, which do not move in talk, is tracked.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lipwire.arrays import Bytes
from lipwire.events import GAP_SECONDS
from lipwire.frontend.face import ZOOMS, Face, faces_in, fit_face
from lipwire.frontend.patches import PatchTracker, Placing
from lipwire.model.settings import FollowerSettings

Likeness = Callable[[Bytes, Face], float]  # how much a frame's face is like the wearer's, up to 1
Judged = tuple[float, Face]  # with its likeness

# For each template: its shape, its pixels to a span, and how many spans its centre is above the mouth.
EYES_SHAPE, EYES_SPAN, EYES_RISE = (16, 22), 18, 0.66
HEAD_SHAPE, HEAD_SPAN, HEAD_RISE = (36, 28), 16, 0.6
SAME_FACE_SPANS = 0.5
SAME_FRAME_PIXELS = np.s_[::29, ::7]  # which tell a repeated frame; each further row costs cache misses
LIKENESS_FALL = 0.03  # at most, from one look to the next; it dips while the mouth is wide open
PLACE_WEIGHT = 0.05  # of likeness, for a frame's width from where the wearer was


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
        self._has_model = likeness is not None
        self.reset()

    def reset(self) -> None:
        self.refused = False
        self._eyes: PatchTracker | None = None  # None while the face is lost
        self._face: Face | None = None  # as last tracked
        self._shown: Face | None = None  # smoothed
        self._shape: tuple[int, ...] = ()
        self._content, self._searches = b"", 0
        self._seconds = self._seen_seconds = self._fitted_seconds = self._search_seconds = -math.inf
        self._wearer_likeness = 0.0
        # The wearer's whole head, when it was last surely theirs, and when it was last fitted.
        self._heads: list[PatchTracker] = []
        self._other: Face | None = None
        self._other_likeness, self._other_seconds = 0.0, -math.inf  # of the last face seen beside the wearer

    def follow(self, luma: Bytes, seconds: float) -> Face | None:
        """The face in the next frame, or None if it is not seen."""
        if luma.shape != self._shape or seconds < self._seconds - GAP_SECONDS:
            self.reset()
        content = luma[SAME_FRAME_PIXELS].tobytes()
        if content == self._content and self._shown:  # so that a frozen camera gives a frozen picture
            return self._shown
        elapsed = min(max(seconds - self._seconds, 0), GAP_SECONDS)
        self._shape, self._content, self._seconds = luma.shape, content, seconds
        if self._eyes:
            self._track(luma)
        if seconds >= self._search_seconds:
            if self._eyes and self._face:
                self._look_around(luma, self._face)
            else:
                self._search(luma)
        if self._eyes and self._face:
            self._shown, self._seen_seconds = self._smoothed(self._face, elapsed), seconds
        return self._shown

    def _track(self, luma: Bytes) -> None:
        assert self._eyes and self._face
        settings, age = self._settings, self._seconds - self._fitted_seconds
        eyes, match = self._eyes.track(luma, _eyes_of(self._face))
        tracked, held = _face_of(eyes, self._face.mouth_width), match >= settings.lost_below_match
        self._face = tracked if held else self._face
        wait = settings.fit_every_seconds if match >= settings.fit_below_match else settings.least_fit_seconds
        if held and age < wait:
            return
        fitted, self._fitted_seconds = fit_face(luma, self._face, 1 if held else 2), self._seconds
        is_same = fitted and held and tracked.distance(fitted) < SAME_FACE_SPANS
        if fitted and is_same and self._has_same_head(luma, fitted):
            # The landmarks are noisier than the template, so they only keep it from drifting.
            self._take(luma, face := tracked.towards(fitted, settings.fit_gain))
            if not self._heads:
                self._note_likeness(luma, face, self._likeness(luma, face))
        elif fitted and self._is_wearer(luma, self._likeness(luma, fitted), fitted):
            self._take(luma, fitted)
        elif fitted or not held:
            self._eyes, self._shown, self._searches, self._search_seconds = None, None, 0, self._seconds

    def _search(self, luma: Bytes) -> None:
        """Looks for the wearer, who is lost."""
        settings = self._settings
        judged = self._faces(luma, [ZOOMS[self._searches % 2]] if self._searches else ZOOMS)
        strangers = [one for one in judged if self._is_bystander(*one)]
        candidates = [one for one in judged if one not in strangers]
        if candidates and self._is_wearer(luma, *candidates[0]):
            self._wearer_likeness, face = candidates[0]
            self._take(luma, face)
            self._note_likeness(luma, face, self._wearer_likeness)
            strangers += candidates[1:]
        elif self._face and self._seconds - self._seen_seconds < GAP_SECONDS:
            # It was there at the moment when the wearer was last seen elsewhere.
            strangers += [one for one in candidates if self._face.distance(one[1]) > 1]
        # Unless the wearer was surely seen, the bystander may be the wearer, and is not shut out for ever.
        self._remember(luma, strangers if self._heads or self._eyes else [])
        self.refused = bool(judged) and not self._eyes
        self._searches += 1
        pause = min(settings.least_fit_seconds * self._searches / 2, settings.search_every_seconds)
        self._search_seconds = self._seconds + (self._look_around_pause() if self._eyes else pause)

    def _look_around(self, luma: Bytes, followed: Face) -> None:
        """Notes who else is there, and changes to a face that is more like the wearer's."""
        others = self._faces(luma, ZOOMS[:1], but=followed)
        self._note_likeness(luma, followed, self._likeness(luma, followed))
        if others and others[0][0] >= self._wearer_likeness + self._settings.likeness_margin / 2:
            (self._wearer_likeness, face), others[0] = others[0], (self._wearer_likeness, followed)
            self._heads, self._shown = [], None
            self._take(luma, face)
        self._remember(luma, others)
        self._search_seconds = self._seconds + self._look_around_pause()

    def _look_around_pause(self) -> float:
        return self._settings.look_around_seconds * (2 if self._heads else 1)

    def _faces(self, luma: Bytes, zooms: Sequence[float], but: Face | None = None) -> list[Judged]:
        """At the first zoom that shows any. The likeliest to be the wearer's comes first."""
        guesses = next(filter(None, (faces_in(luma, zoom) for zoom in zooms)), [])
        others = (guess for guess in guesses if not but or but.distance(guess) > SAME_FACE_SPANS)
        faces = filter(None, (fit_face(luma, guess, 2) for guess in others))
        judged = [(self._likeness(luma, face), face) for face in faces]
        place = self._face.mouth if self._face else complex(*np.multiply(self._home, luma.shape[::-1]))
        weight = PLACE_WEIGHT / luma.shape[1]
        return sorted(judged, key=lambda one: weight * abs(one[1].mouth - place) - one[0])

    def _remember(self, luma: Bytes, strangers: list[Judged]) -> None:
        if strangers:
            self._other, self._other_seconds = strangers[0][1], self._seconds
            likeness = self._likeness(luma, self._other)  # without a model, it depends on who was taken
            self._other_likeness = max(likeness, self._other_likeness - LIKENESS_FALL)

    def _is_bystander(self, likeness: float, face: Face) -> bool:
        """Whether it is still where somebody else was. Likeness alone cannot part two similar faces."""
        if not (self._other and self._face):
            return False
        settings = self._settings
        if likeness >= max(self._other_likeness + settings.likeness_margin, settings.sure_likeness):
            return False  # the wearer has taken that seat
        is_recent = self._seconds - self._other_seconds < settings.bystander_seconds
        return is_recent and face.distance(self._other) < min(1, face.distance(self._face))

    def _note_likeness(self, luma: Bytes, face: Face, likeness: float) -> None:
        self._wearer_likeness = max(likeness, self._wearer_likeness - LIKENESS_FALL)
        if self._has_model and likeness >= self._settings.sure_likeness:
            self._heads = [PatchTracker(luma, _head_of(face), HEAD_SHAPE)]

    def _is_wearer(self, luma: Bytes, likeness: float, face: Face) -> bool:
        settings = self._settings
        least = self._wearer_likeness - settings.likeness_margin - self._allowance()
        if self._seconds - self._other_seconds < settings.bystander_seconds:
            least = max(least, (self._wearer_likeness + self._other_likeness) / 2)
        is_alike = likeness >= max(least, settings.least_likeness)
        return is_alike and (likeness >= settings.sure_likeness or self._has_same_head(luma, face))

    def _has_same_head(self, luma: Bytes, face: Face) -> bool:
        """Within one sitting, hair and outline tell people apart better than the model's templates do."""
        least = self._settings.least_head_match - self._allowance()
        return not self._heads or any(head.track(luma, _head_of(face))[1] >= least for head in self._heads)

    def _allowance(self) -> float:
        """It grows while the wearer is away, since the light may change."""
        away_seconds = min(self._seconds - self._seen_seconds, 1e6)
        return self._settings.likeness_margin * away_seconds / self._settings.patience_seconds

    def _nearness(self, luma: Bytes, face: Face) -> float:
        """Without a model, the wearer is told from a bystander by where each of them was."""
        apart = abs(face.mouth - self._face.mouth) / math.hypot(*luma.shape) if self._face else 0
        return 1 - self._settings.likeness_margin * apart

    def _take(self, luma: Bytes, face: Face) -> None:
        self._eyes = PatchTracker(luma, _eyes_of(face), EYES_SHAPE)
        self._face, self._fitted_seconds = face, self._seconds
        if self._heads:
            self._heads[1:] = [PatchTracker(luma, _head_of(face), HEAD_SHAPE)]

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


def _head_of(face: Face) -> Placing:
    return Placing(face.mouth - 1j * HEAD_RISE * face.span, face.span / HEAD_SPAN)


def _face_of(eyes: Placing, mouth_width: float) -> Face:
    span = eyes.step * EYES_SPAN
    return Face(eyes.centre + 1j * EYES_RISE * span, span, mouth_width)
