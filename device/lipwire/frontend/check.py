"""The picture check: is this a picture that a machine may be moved by?"""

import numpy as np

from lipwire.arrays import Bytes, exact_kernel
from lipwire.events import Picture
from lipwire.model.manifest import Enrolment

SETTLE_SECONDS = 0.2
FAULT_GAP_SECONDS = 0.22  # long enough to hide a syllable
SLOWEST_PERIOD_SECONDS = 1 / 10
DARK_SHARE, BLURRED_SHARE = 0.3, 0.4  # of the enrolment's brightness and sharpness
LOST_MATCH = 0.5
SMOOTHING = 0.25


class PictureCheck:
    """`state` is how the picture is now; `bad_until` is the last time at which it was not OK."""

    def __init__(self, enrolment: Enrolment, seconds: float) -> None:
        self._enrolment = enrolment
        self._seconds, self._period = seconds, 0.0
        self._match = self._sharpness = 1.0
        self._fault_seconds = self.bad_until = seconds
        self.state = Picture.SETTLING

    def repeated(self, seconds: float) -> None:
        """The camera gave the same picture again, which a working sensor never does for long."""
        if seconds - self._seconds > FAULT_GAP_SECONDS:
            # Total darkness has no noise either.
            self._report(self.state if self.state is Picture.TOO_DARK else Picture.FROZEN, seconds)

    def matched(self, match: float) -> None:
        self._match += (match - self._match) * SMOOTHING

    def arrived(self, seconds: float) -> float:
        """A new picture came, looked at or not. Returns the time since the last one."""
        gap, self._seconds = seconds - self._seconds, seconds
        self._period += (min(gap, FAULT_GAP_SECONDS) - self._period) * SMOOTHING
        return gap

    def saw(self, picture: Bytes, seconds: float) -> None:
        gap, (brightness, sharpness) = self.arrived(seconds), measure(picture)
        self._sharpness += (sharpness / max(self._enrolment.sharpness, 1e-9) - self._sharpness) * SMOOTHING
        fault = None
        if gap > FAULT_GAP_SECONDS or self._period > SLOWEST_PERIOD_SECONDS * 1.1:
            fault = Picture.TOO_SLOW
        elif brightness < DARK_SHARE * self._enrolment.brightness:
            fault = Picture.TOO_DARK
        elif self._match < LOST_MATCH:
            fault = Picture.MOUTH_LOST
        elif self._sharpness < BLURRED_SHARE:
            fault = Picture.BLURRED
        self._report(fault, seconds)

    def _report(self, fault: Picture | None, seconds: float) -> None:
        if fault:
            self._fault_seconds = seconds
        settled = seconds - self._fault_seconds >= SETTLE_SECONDS
        self.state = fault or (Picture.OK if settled else Picture.SETTLING)
        if self.state is not Picture.OK:
            self.bad_until = seconds


@exact_kernel
def measure(picture: Bytes) -> tuple[float, float]:
    """Mean grey level, and the energy of fine vertical detail as a share of coarse."""
    total = fine = coarse = 0
    height, width = picture.shape
    for y in range(2, height - 2):
        row_total = row_fine = row_coarse = np.int32(0)  # 1020**2 * MAX_PICTURE_SIDE < 2**31
        for x in range(width):
            level = np.int32(picture[y, x])
            bend = np.int32(2 * level - picture[y - 1, x] - picture[y + 1, x])
            slope = np.int32(np.int32(picture[y + 2, x]) - picture[y - 2, x])
            row_total = np.int32(row_total + level)
            row_fine = np.int32(row_fine + bend * bend)
            row_coarse = np.int32(row_coarse + slope * slope)
        total, fine, coarse = total + int(row_total), fine + int(row_fine), coarse + int(row_coarse)
    return total / ((height - 4) * width), float(np.sqrt(fine / (coarse + 1)))
