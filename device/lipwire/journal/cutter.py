"""Cuts each utterance out of the recogniser's pictures. It does no I/O, and copies no picture until `cut`."""

import math
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lipwire.arrays import Bytes, Doubles
from lipwire.events import GAP_SECONDS, Command
from lipwire.journal.clip import MAX_STRIP_ROWS, Header

if TYPE_CHECKING:
    from lipwire.model.manifest import Manifest

# Of rest around the utterance, unless another one is nearer.
LEAD_SECONDS, TAIL_SECONDS = 0.7, 0.4
LEAST_REST_SECONDS = 0.1
# The part that is kept, in pixels of a picture in which the lips are 72 wide. Its middle is below theirs.
# With 128 by 80, the tracker saw too little around the lips, and placed the crop otherwise than it had live.
WINDOW_WIDTH, WINDOW_HEIGHT, WINDOW_DROP = 144, 96, 6
BLOCK = 8  # JPEG's, so that no block spans two pictures


class Tick(NamedTuple):
    """`pose` is the tracker's: x, y and log scale come first."""

    seconds: float
    picture: Bytes
    pose: Doubles | None


class Utterance(NamedTuple):
    """`fields` go into its clip's header."""

    command: Command
    fields: Mapping[str, Any]


class Footage(NamedTuple):
    utterance: Utterance
    ticks: list[Tick]


class Cutter:
    def __init__(self, manifest: "Manifest") -> None:
        self._manifest = manifest
        # An utterance is decided within the decoder's horizon.
        spare_frames = math.ceil((LEAD_SECONDS + TAIL_SECONDS) * manifest.geometry.rate_hz)
        self._ticks: deque[Tick] = deque(maxlen=manifest.horizon_frames + spare_frames)
        self._waiting: list[Utterance] = []
        self._spans: deque[Command] = deque(maxlen=8)

    def push(self, tick: Tick) -> list[Footage]:
        """Returns the utterances that are now whole."""
        is_gap = self._ticks and not 0 < tick.seconds - self._ticks[-1].seconds <= GAP_SECONDS
        done = self.end_stream() if is_gap else []
        self._ticks.append(tick)
        while self._waiting and tick.seconds >= self._waiting[0].command.end + TAIL_SECONDS:
            done += self._footage(self._waiting.pop(0))
        return done

    def note(self, utterance: Utterance) -> None:
        self._waiting.append(utterance)
        self._spans.append(utterance.command)

    def end_stream(self) -> list[Footage]:
        done = [footage for utterance in self._waiting for footage in self._footage(utterance)]
        self._ticks.clear()
        self._waiting.clear()
        self._spans.clear()
        return done

    def _footage(self, utterance: Utterance) -> list[Footage]:
        """Nothing if a part of it was not seen. Another utterance in the clip would be learnt as rest."""
        own = utterance.command
        before = [
            min(other.end, own.start - LEAST_REST_SECONDS) for other in self._spans if other.start < own.start
        ]
        after = [
            max(other.start, own.end + LEAST_REST_SECONDS) for other in self._spans if other.end > own.end
        ]
        first, last = max([own.start - LEAD_SECONDS, *before]), min([own.end + TAIL_SECONDS, *after])
        ticks = [tick for tick in self._ticks if first <= tick.seconds <= last]
        is_whole = ticks and ticks[0].seconds <= own.start and ticks[-1].seconds >= own.end
        return [Footage(utterance, ticks)] if is_whole else []

    def cut(self, footage: Footage) -> tuple[Header, list[Bytes]] | None:
        """The mouth alone, unless the utterance is too long. Callable from any thread."""
        (command, fields), ticks = footage
        camera, view = self._manifest.camera, self._manifest.geometry
        poses = [tick.pose for tick in ticks if tick.pose is not None]
        # Without a tracker, the ROI is hardly more than the mouth.
        x, y, log_scale = np.median(poses, axis=0)[:3] if poses else (view.width / 2, view.height / 2, 0)
        scale = math.exp(log_scale)
        columns = _window(x, WINDOW_WIDTH * scale, view.width)
        rows = _window(y + WINDOW_DROP * scale, WINDOW_HEIGHT * scale, view.height)
        if len(ticks) * (rows.stop - rows.start) > MAX_STRIP_ROWS:
            return None
        across, down = (view.right - view.left) / view.width, (view.bottom - view.top) / view.height
        origin = ticks[0].seconds
        header = Header(
            **fields,
            start=round(command.start - origin, 4),
            end=round(command.end - origin, 4),
            seconds=[round(tick.seconds - origin, 4) for tick in ticks],
            frame=(camera.width, camera.height),
            sensor_mode=camera.sensor_mode,
            box=(
                view.left + columns.start * across,
                view.top + rows.start * down,
                view.left + columns.stop * across,
                view.top + rows.stop * down,
            ),
        )
        return header, [tick.picture[rows, columns] for tick in ticks]


def _window(middle: float, wanted: float, limit: int) -> slice:
    size = BLOCK * min(round(wanted / BLOCK), limit // BLOCK)
    start = min(max(round(middle - size / 2), 0), limit - size)
    return slice(start, start + size)
