"""The picture check: is this a picture that a machine may be moved by?"""

import math
from collections import deque

import numpy as np

from lipwire.arrays import Bytes, exact_kernel
from lipwire.events import GAP_SECONDS, Flaw, Picture
from lipwire.frontend.resample import JITTER_SECONDS
from lipwire.frontend.tracker import UPSIDE_DOWN_MATCH
from lipwire.model.manifest import Enrolment

SETTLE_SECONDS = 0.2
FAULT_GAP_SECONDS = 0.22  # long enough to hide a syllable
SLOWEST_PERIOD_SECONDS = 1 / 10
DARK_SHARE, BLURRED_SHARE = 0.3, 0.4  # of the enrolment's brightness and sharpness
WHITE_LEVEL = 225  # a mean grey level above this, and above the enrolment's, is overexposed
LIGHT_JUMP = 1.25  # a larger change of brightness from one frame to the next is a flash or a shadow
MISSED_FRAME_PERIODS = 1.5  # a longer gap has lost a frame
LOST_MATCH = 0.5
# A wide-open mouth matches as poorly as the edge of a cover, but not for long. GOOD_MATCH is for new models.
GOOD_MATCH, POOR_MATCH_SECONDS = 0.62, 1.5
SMOOTHING = 0.25
SHARPNESS_LAG = 2  # see `measure`; for new models


class PictureCheck:
    """`state` is how the picture is now; `bad_until` is the last time at which it was not OK.

    It also notes each flaw, even of one frame, since it may hide a stop.
    """

    def __init__(self, enrolment: Enrolment, seconds: float) -> None:
        self._enrolment = enrolment
        self._seconds, self._period = seconds, 0.0
        self._match = self._sharpness = 1.0
        self._upside_down, self._good_match_seconds = False, seconds
        self._fault_seconds = self.bad_until = seconds
        self.state = Picture.SETTLING
        self._brightness, self._steady_seconds = 0.0, seconds  # of the last picture before a jump
        self._seen_seconds = self._used_seconds = seconds  # the last picture without a fault; with or without
        self._flaws: deque[tuple[float, float, Flaw]] = deque(maxlen=16)

    def flaw_at(self, seconds: float) -> Flaw:
        """For a moment ago."""
        if not self._flaws or seconds >= self._flaws[-1][1]:
            return Flaw.NONE
        return max((flaw for start, end, flaw in self._flaws if start < seconds < end), default=Flaw.NONE)

    def blind_seconds(self, seconds: float) -> float:
        """For how long the mouth has not been seen."""
        return seconds - self._seen_seconds

    def repeated(self, seconds: float) -> None:
        """The camera gave a damaged picture, or the same again, which a working one never does for long."""
        if seconds - self._seconds > FAULT_GAP_SECONDS:
            # A black or white picture has no noise either.
            is_blank = self.state in (Picture.TOO_DARK, Picture.TOO_BRIGHT)
            self._report(self.state if is_blank else Picture.FROZEN, seconds)

    def matched(self, match: float, seconds: float) -> None:
        self._upside_down, match = match == UPSIDE_DOWN_MATCH, max(match, 0)
        if match < LOST_MATCH * self._match:
            self._flaws.append((seconds - JITTER_SECONDS, self._seconds + JITTER_SECONDS, Flaw.HIDDEN))
        self._match += (match - self._match) * SMOOTHING

    def skipped(self, seconds: float) -> None:
        """A picture of a resting mouth came, and was not looked at."""
        self._arrived(seconds)
        self._seen_seconds = self._used_seconds = seconds

    def _arrived(self, seconds: float) -> float:
        """Returns the time since the last picture."""
        gap, self._seconds = seconds - self._seconds, seconds
        self._period += (min(gap, FAULT_GAP_SECONDS) - self._period) * SMOOTHING
        return gap

    def saw(self, picture: Bytes, seconds: float) -> bool:
        """Returns whether to use it. A moment of black or white is better left out, like lost frames."""
        usual_period = self._period
        gap, (brightness, sharpness) = self._arrived(seconds), measure(picture, self._enrolment.sharpness_lag)
        exposure = self._exposure_fault(brightness)
        jumped = self._brightness and abs(math.log((brightness + 1) / self._brightness)) > math.log(
            LIGHT_JUMP
        )
        if exposure and jumped and seconds - self._used_seconds <= GAP_SECONDS:
            self._report(exposure, seconds)
            return False
        self._sharpness += (sharpness / max(self._enrolment.sharpness, 1e-9) - self._sharpness) * SMOOTHING
        if self._match >= self._enrolment.good_match:
            self._good_match_seconds = seconds
        fault = None
        if gap > FAULT_GAP_SECONDS or self._period > SLOWEST_PERIOD_SECONDS * 1.1:
            fault = Picture.TOO_SLOW
        elif exposure:
            fault = exposure
        elif self._upside_down:
            fault = Picture.UPSIDE_DOWN
        elif self._match < LOST_MATCH or seconds - self._good_match_seconds > POOR_MATCH_SECONDS:
            fault = Picture.MOUTH_LOST
        elif self._sharpness < BLURRED_SHARE:
            fault = Picture.BLURRED
        self._report(fault, seconds)
        since = self._used_seconds + JITTER_SECONDS
        if seconds - self._used_seconds > MISSED_FRAME_PERIODS * usual_period > 0:
            self._flaws.append((since, seconds - JITTER_SECONDS, Flaw.HIDDEN))
        if fault or jumped:
            self._flaws.append((since, seconds + JITTER_SECONDS, Flaw.HIDDEN if fault else Flaw.ALTERED))
        if not jumped or seconds - self._steady_seconds > GAP_SECONDS:
            self._brightness, self._steady_seconds = brightness + 1, seconds
        self._used_seconds = seconds
        self._seen_seconds = self._seen_seconds if fault else seconds
        return True

    def is_lit(self, picture: Bytes) -> bool:
        """Whether it is neither too dark nor too bright, so that `saw` is sure to use it."""
        return not self._exposure_fault(measure(picture, self._enrolment.sharpness_lag)[0])

    def _exposure_fault(self, brightness: float) -> Picture | None:
        if brightness < DARK_SHARE * self._enrolment.brightness:
            return Picture.TOO_DARK
        if brightness > max(WHITE_LEVEL, (self._enrolment.brightness + 255) / 2):
            return Picture.TOO_BRIGHT
        return None

    def _report(self, fault: Picture | None, seconds: float) -> None:
        if fault:
            self._fault_seconds = seconds
        settled = seconds - self._fault_seconds >= SETTLE_SECONDS
        self.state = fault or (Picture.OK if settled else Picture.SETTLING)
        if self.state is not Picture.OK:
            self.bad_until = seconds


@exact_kernel
def measure(picture: Bytes, lag: int) -> tuple[float, float]:
    """Mean grey level, and the strength of fine vertical detail as a share of coarse.

    Detail counts only as far as it is also there `lag` pixels to the right. Lips' is, and noise is not.
    """
    total = fine = coarse = 0
    height, width = picture.shape
    bends, slopes = np.empty(width, np.int32), np.empty(width, np.int32)
    for y in range(2, height - 2):
        row_total = row_fine = row_coarse = np.int32(0)  # 510**2 * MAX_PICTURE_SIDE < 2**31
        for x in range(width):
            level = np.int32(picture[y, x])
            bends[x] = 2 * level - picture[y - 1, x] - picture[y + 1, x]
            slopes[x] = np.int32(picture[y + 2, x]) - picture[y - 2, x]
            row_total = np.int32(row_total + level)
        later_bends, later_slopes = bends[lag:], slopes[lag:]
        for x in range(len(later_bends)):
            row_fine = np.int32(row_fine + bends[x] * later_bends[x])
            row_coarse = np.int32(row_coarse + slopes[x] * later_slopes[x])
        total, fine, coarse = total + int(row_total), fine + int(row_fine), coarse + int(row_coarse)
    return total / ((height - 4) * width), float(np.sqrt(max(fine, 0) / (max(coarse, 0) + 1)))
