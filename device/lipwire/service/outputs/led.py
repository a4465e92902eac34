"""The status LED. The main loop blinks it, so a dark or frozen pattern means that nothing is listening."""

from enum import Enum

AGAIN_SECONDS = (0.25, 0.4)


class Blink(Enum):
    """Seconds lit, out of how many."""

    ASLEEP = (0.1, 2.0)
    AWAKE = (1.9, 2.0)
    CONFIRM = (0.3, 0.6)
    NOT_READY = (0.1, 0.2)

    def is_lit(self, seconds: float, *, recording: bool = False) -> bool:
        """While `recording`, the flash of ASLEEP and the wink of AWAKE come twice."""
        lit_seconds, period_seconds = self.value
        phase = seconds % period_seconds
        again = (
            recording and self in (Blink.ASLEEP, Blink.AWAKE) and AGAIN_SECONDS[0] <= phase < AGAIN_SECONDS[1]
        )
        return (phase < lit_seconds) != again
