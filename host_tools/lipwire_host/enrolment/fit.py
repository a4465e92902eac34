"""Advice on light, focus and framing, before there is an enrolment to compare with."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lipwire.events import Frame
from lipwire.frontend.check import SHARPNESS_LAG, measure
from lipwire.model.manifest import Camera
from lipwire_host.enrolment.meter import Reading
from lipwire_host.locating.lips import Lips
from lipwire_host.locating.search import MouthFinder
from lipwire_host.training.data.locate import Mouth

MIN_BRIGHTNESS, GLARE_LEVEL, GLARE_SHARE = 45, 250, 0.15
# Real, sharp lips measure 0.2 to 0.4, noisy or not, and about 0.12 once blurred by two of the model's pixels.
MIN_SHARPNESS = 0.14
MIN_MATCH, CONFIRMED_MATCH_SHARE = 0.55, 0.7
MIN_MOUTH_PIXELS, MIN_FPS = 48, 14
EDGE_MARGINS = np.array([0.55, 0.3])  # from the lips' centre to the picture's edge, in mouth widths
# The advice changes once this many of the last few checks, which come three to a second, differ from it.
OUTVOTING_CHECKS, RECENT_CHECKS = 5, 6
FEWEST_CHECKS = 3  # before any advice is shown
# The landmark network takes about 25 ms for a picture, so it runs seldom, and less once the oval fits.
LOOK_SECONDS, SATISFIED_LOOK_SECONDS, KEPT_FINDINGS = 1, 3, 3
OVAL_WIDTH_RATIO = 1.5
NO_LIPS = "No lips in the oval. Put it on the lips, as wide as they are."


class Check(NamedTuple):
    """`advice` is empty if all is well, or not `known`. With a `fatal` fault no example is recorded."""

    topic: str
    advice: str
    fatal: bool = False
    known: bool = True


class SteadyChecks:
    """Hysteresis for advice, so that a value near its limit does not make it flicker."""

    def __init__(self) -> None:
        self.shown: list[Check] = []
        self._recent: deque[list[Check]] = deque(maxlen=RECENT_CHECKS)

    def push(self, checks: list[Check]) -> None:
        self._recent.append(checks)
        if len(self._recent) >= FEWEST_CHECKS:
            votes = [Counter(topic) for topic in zip(*self._recent, strict=True)]
            shown = self.shown or [count.most_common(1)[0][0] for count in votes]
            self.shown = [
                count.most_common(1)[0][0] if count.total() - count[check] >= OUTVOTING_CHECKS else check
                for count, check in zip(votes, shown, strict=True)
            ]


class OvalCheck:
    """Whether the oval is on the lips. The tracker cannot tell: it also matches a fold of the skin."""

    def __init__(self) -> None:
        self._next_seconds, self._least_match = -math.inf, MIN_MATCH
        self._findings: deque[str] = deque(maxlen=KEPT_FINDINGS)

    @cached_property
    def _finder(self) -> MouthFinder:
        return MouthFinder()

    def judge(self, frames: Sequence[Frame], readings: Sequence[Reading], mouth: Mouth) -> Check:
        """Open lips can be missed, so only the better moments and the best of the last few looks count."""
        match = float(np.percentile([reading.match for reading in readings], 75))
        if frames[-1].seconds >= self._next_seconds:
            self._findings.append(finding := self._look(frames, mouth))
            self._next_seconds = frames[-1].seconds + (LOOK_SECONDS if finding else SATISFIED_LOOK_SECONDS)
            if finding != NO_LIPS:  # lips in a beard match the generic mouth poorly, but are lips
                self._least_match = min(MIN_MATCH, CONFIRMED_MATCH_SHARE * match)
        if match < self._least_match:
            return Check("Framing", NO_LIPS, fatal=True)
        return Check("Framing", self._findings[-1] if all(self._findings) else "")

    def _look(self, frames: Sequence[Frame], mouth: Mouth) -> str:
        height, width = frames[-1].luma.shape
        oval = Lips(mouth.x * width, mouth.y * height, mouth.width * width)
        lips = self._finder.near([frames[0].luma, frames[-1].luma], oval)
        if lips is None:
            return NO_LIPS
        if not 1 / OVAL_WIDTH_RATIO < oval.width / lips.width < OVAL_WIDTH_RATIO:
            return f"The oval is too {'wide' if oval.width > lips.width else 'narrow'}. Match it to the lips."
        return ""


def other_shape(headset: Camera, camera: Camera) -> str:
    return (
        f"The picture is {camera.width}x{camera.height}, another shape than the examples' "
        f"{headset.width}x{headset.height}. Use the same view, or show your whole face."
    )


def check_fit(frames: Sequence[Frame], readings: Sequence[Reading], mouth: Mouth, oval: Check) -> list[Check]:
    """Judges the last second or two."""
    picture = readings[-1].picture
    brightness, sharpness = measure(picture, SHARPNESS_LAG)
    size = np.array(frames[-1].luma.shape[::-1])
    centre, mouth_pixels = size * mouth[:2], mouth.width * size[0]
    fps = (len(frames) - 1) / max(frames[-1].seconds - frames[0].seconds, 1e-3)
    is_slow = len(frames) > 1 and fps < MIN_FPS
    faults = (
        ("Light", brightness < MIN_BRIGHTNESS, True, "Too dark. Light the mouth from the front."),
        ("Light", (picture > GLARE_LEVEL).mean() > GLARE_SHARE, False, "Glare. Dim the light, or angle it."),
        ("Focus", sharpness < MIN_SHARPNESS, False, "Blurred. Move the camera back, or wipe the lens."),
        ("Framing", bool(oval.advice), oval.fatal, oval.advice),
        ("Framing", mouth_pixels < MIN_MOUTH_PIXELS, False, "The lips are small. Bring the camera closer."),
        (
            "Framing",
            (np.minimum(centre, size - centre) < EDGE_MARGINS * mouth_pixels).any(),
            False,
            "The lips are near the edge. Aim the camera at them, or move it back.",
        ),
        ("Frame rate", is_slow, False, "The camera is too slow. More light often helps."),
    )
    checks = {topic: Check(topic, "") for topic, *_ in faults}
    for topic, found, fatal, advice in reversed(faults):
        if found:
            checks[topic] = Check(topic, advice, fatal)
    # A check that cannot be made is unknown. Blur can be why no lips are found, so its advice stays.
    if brightness < MIN_BRIGHTNESS:
        checks |= {topic: Check(topic, "", known=False) for topic in ("Focus", "Framing")}
    elif checks["Framing"].advice == NO_LIPS and not checks["Focus"].advice:
        checks["Focus"] = Check("Focus", "", known=False)
    return list(checks.values())
