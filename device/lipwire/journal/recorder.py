"""Keeps clips while the switch is on. Its thread does all the compressing, and all the work on the disk."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lipwire.arrays import Bytes, Doubles
from lipwire.journal.clip import pack
from lipwire.journal.clip_store import ClipStore
from lipwire.journal.cutter import Cutter, Footage, Tick, Utterance

if TYPE_CHECKING:
    from lipwire.model.manifest import Manifest

SWITCH_SECONDS, PRUNE_SECONDS = 1.0, 600.0
MAX_WAITING = 4  # each holds a few megabytes of pictures
FAINT_CONFIDENCE = 0.05
CLOSE_SECONDS = 2.0


class Recorder:
    """While it is off it holds no picture, and only erases the clips that have grown old."""

    def __init__(self, state_dir: Path, manifest: "Manifest", warn: Callable[[str], None]) -> None:
        self._store, self._cutter, self._warn = ClipStore(state_dir), Cutter(manifest), warn
        self.is_on, self._failing = self._store.switch().on, False
        self._waiting: queue.Queue[Footage | None] = queue.Queue()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def see(self, seconds: float, picture: Bytes, pose: Doubles | None) -> None:
        if self.is_on:
            self._post(self._cutter.push(Tick(seconds, picture, pose)))
        else:
            self._cutter.end_stream()

    def note(self, utterance: Utterance) -> None:
        if self.is_on:
            self._cutter.note(utterance)

    def end_stream(self) -> None:
        self._post(self._cutter.end_stream())

    def close(self) -> None:
        self.end_stream()
        self._waiting.put(None)
        self._thread.join(CLOSE_SECONDS)

    def _post(self, footages: list[Footage]) -> None:
        for footage in footages:
            if self._waiting.qsize() < MAX_WAITING:
                self._waiting.put(footage)

    def _work(self) -> None:
        prune_at = time.monotonic()
        while True:
            footage = None
            with suppress(queue.Empty):
                if (footage := self._waiting.get(timeout=SWITCH_SECONDS)) is None:
                    return
            self.is_on = self._store.switch().on
            try:
                if footage and self.is_on:
                    self._keep(footage)
                if footage or time.monotonic() >= prune_at:
                    prune_at = time.monotonic() + PRUNE_SECONDS
                    self._store.prune()
            except Exception as error:  # this thread must go on obeying the switch and the age limit
                self._fail(getattr(error, "strerror", None) or repr(error))

    def _keep(self, footage: Footage) -> None:
        if not self._store.has_room():
            self._fail("the disk is nearly full")
        elif cut := self._cutter.cut(footage):
            header, pictures = cut
            self._store.add(header.id, pack(header, pictures), faint=header.confidence < FAINT_CONFIDENCE)
            self._failing = False

    def _fail(self, cause: str) -> None:
        if not self._failing:
            self._failing = True
            self._warn(f"The recorder keeps no clips: {cause}. Commands still work.")
