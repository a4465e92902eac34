"""A video file played through the runtime."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lipwire.events import Command, Frame, Picture, Reason
from lipwire.recognizer import Recognizer
from lipwire.soundtrack import read_frames
from lipwire.video import naming

USABLE = (Picture.OK, Picture.SETTLING)


class Replay:
    """Yields each utterance with the reason that it was refused for, or `None` if it fired.

    Afterwards `seconds` is the video's length, and `faults` how long each fault of the picture lasted.
    `lacks_sound` is whether a model that hears was given none, or only zeros.
    """

    def __init__(self, recognizer: Recognizer, video: Path) -> None:
        self._recognizer, self._video = recognizer, video
        self.seconds, self.lacks_sound = 0.0, recognizer.hears
        self.faults = defaultdict[Picture, float](float)

    def __iter__(self) -> Iterator[tuple[Command, Reason | None]]:
        recognizer = self._recognizer
        with naming(self._video):
            for seconds, fired in recognizer.push_all(self._frames()):
                for rejection in recognizer.rejections:
                    yield rejection.nearest, rejection.reason
                for command in fired:
                    yield command, None
                if recognizer.picture not in USABLE:
                    self.faults[recognizer.picture] += seconds - self.seconds
                self.seconds = seconds

    def _frames(self) -> Iterator[Frame]:
        for frame in read_frames(self._video, self._recognizer.hears):
            if frame.sound and frame.sound.samples.any():
                self.lacks_sound = False
            yield frame
