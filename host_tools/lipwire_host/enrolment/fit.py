"""Advice on light, focus and framing, before there is an enrolment to compare with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lipwire.events import Frame
from lipwire.frontend.check import measure
from lipwire_host.enrolment.meter import Reading
from lipwire_host.training.data.locate import Mouth

DARKEST, GLARE_LEVEL, GLARE_SHARE = 45, 250, 0.15
# Real, sharp lips measure 0.26 to 0.43, and about 0.12 once blurred by two of the model's pixels.
LEAST_SHARPNESS = 0.15
LEAST_MATCH = 0.55
LEAST_MOUTH_PIXELS, LEAST_FPS = 48, 14
MARGINS = np.array([0.55, 0.3])  # from the lips' centre to the picture's edge, in mouth widths


class Check(NamedTuple):
    """`advice` is empty if all is well. With a `fatal` fault no example is recorded."""

    topic: str
    advice: str
    fatal: bool = False


def check_fit(frames: Sequence[Frame], readings: Sequence[Reading], mouth: Mouth) -> list[Check]:
    """Judges the last second or two."""
    picture = readings[-1].picture
    brightness, sharpness = measure(picture)
    size = np.array(frames[-1].luma.shape[::-1])
    centre, mouth_pixels = size * mouth[:2], mouth.width * size[0]
    fps = (len(frames) - 1) / max(frames[-1].seconds - frames[0].seconds, 1e-3)
    # Open lips match the generic mouth poorly, so only the better moments count.
    lost = np.percentile([reading.match for reading in readings], 75) < LEAST_MATCH
    faults = (
        ("Light", brightness < DARKEST, True, "Too dark. Light the mouth from the front."),
        ("Light", (picture > GLARE_LEVEL).mean() > GLARE_SHARE, False, "Glare. Dim the light, or angle it."),
        ("Focus", sharpness < LEAST_SHARPNESS, False, "Blurred. Move the camera back, or wipe the lens."),
        ("Framing", lost, True, "No lips in view. Put the guide on the lips, as wide as they are."),
        ("Framing", mouth_pixels < LEAST_MOUTH_PIXELS, False, "The lips are small. Bring the camera closer."),
        (
            "Framing",
            (np.minimum(centre, size - centre) < MARGINS * mouth_pixels).any(),
            False,
            "The lips are near the edge. Aim the camera at them, or move it back.",
        ),
        ("Frame rate", len(frames) > 1 and fps < LEAST_FPS, False, "Too slow. More light often helps."),
    )
    checks = {topic: Check(topic, "") for topic, *_ in faults}
    for topic, found, fatal, advice in reversed(faults):
        if found:
            checks[topic] = Check(topic, advice, fatal)
    return list(checks.values())
