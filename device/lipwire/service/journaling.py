"""Connects a service to its journal and its recorder."""

import math
import uuid
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lipwire.events import Command, EncodedFrame, Frame, Reason
from lipwire.journal import clock
from lipwire.journal.writer import Journal
from lipwire.service.config.schema import Config, ReceiverConfig
from lipwire.service.launch import Options
from lipwire.service.notices import Notice, warning
from lipwire.service.plan import HeadsetPlan

if TYPE_CHECKING:
    from lipwire.journal.recorder import Recorder
    from lipwire.recognizer import Recognizer

# The outcomes whose clip shows one whole phrase, and so can become an example.
WHOLE_PHRASES = (None, Reason.UNSURE, Reason.DECOY)


class Journaling:
    """Run the service with `options`, and a headset with the plan that `applied_to` gives."""

    def __init__(
        self, state_dir: Path, config: Config, options: Options, stack: ExitStack, **constants: object
    ) -> None:
        """The `constants`, such as the release, go into every entry."""
        self._state_dir, self._stack, self._print = state_dir, stack, options.tell
        self._recorder: Recorder | None = None
        own = {"headset": config.receive.headset} if isinstance(config, ReceiverConfig) else {}
        constants = {"device": config.name, **own, **constants}
        journal = Journal(state_dir, constants, lambda reason: self._print(warning(reason)))
        self._journal = stack.enter_context(closing(journal))
        self._journal.write("started", {"version": version("lipwire")})
        self.options = replace(options, tell=self._tell, is_recording=self._is_recording)

    def applied_to(self, plan: HeadsetPlan, *, may_record: bool = True) -> HeadsetPlan:
        # Imported here, so that a receiver does not load numba.
        from lipwire.journal.recorder import Recorder
        from lipwire.recognizer import Recognizer

        assert isinstance(plan.recognizer, Recognizer)
        if may_record:
            recorder = Recorder(self._state_dir, plan.recognizer.model.manifest, self._warn)
            self._recorder = self._stack.enter_context(closing(recorder))
            plan.recognizer.on_tick = recorder.see
        return replace(plan, recognizer=_JournalledRecognizer(plan.recognizer, self._journal, self._recorder))

    def _tell(self, notice: Notice) -> None:
        self._print(notice)
        self._journal.write(notice.kind, notice.details)

    def _warn(self, reason: str) -> None:
        self._tell(warning(reason))

    def _is_recording(self) -> bool:
        return bool(self._recorder and self._recorder.is_on)


class _JournalledRecognizer:
    """Writes each utterance to the journal, before the gate decides on it."""

    def __init__(self, recognizer: "Recognizer", journal: Journal, recorder: "Recorder | None") -> None:
        from lipwire.journal.movements import MovementFinder

        self._recognizer, self._journal, self._recorder = recognizer, journal, recorder
        self._movements = MovementFinder()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._recognizer, name)

    def reset(self) -> None:
        self._recognizer.reset()
        self._movements.reset()
        if self._recorder:
            self._recorder.end_stream()

    def push(self, frame: Frame | EncodedFrame) -> list[Command]:
        commands = self._recognizer.push(frame)
        for rejection in self._recognizer.rejections:
            self._note(rejection.nearest, rejection.reason)
        for command in commands:
            self._note(command, None)
        if span := self._movements.step(frame.seconds, self._recognizer.talked_at):
            self._journal.write("movement", {"start": round(span[0], 3), "end": round(span[1], 3)})
        return commands

    def _note(self, command: Command, rejected: Reason | None) -> None:
        self._movements.heard(command.end)
        details = command.as_json()
        details = {"heard": details.pop("command"), "rejected": rejected, **details, **_scores(command)}
        if self._recorder and self._recorder.is_on and rejected in WHOLE_PHRASES and not command.answered:
            from lipwire.journal.cutter import Utterance

            details["clip"] = uuid.uuid4().hex[:12]
            fields = {name: details[name] for name in ("heard", "rejected", "confidence")}
            fields |= {"id": details["clip"], "alternatives": [one.command for one in command.alternatives]}
            self._recorder.note(Utterance(command, fields | clock.stamp()))
        self._journal.write("utterance", details)


def _scores(command: Command) -> dict[str, object]:
    return {
        "alternatives": [one.as_json() for one in command.alternatives],
        "evidence": round(command.evidence, 3),
        # It is infinite at sensitivity 0 or 1, and JSON has no infinity.
        "needed": round(command.needed, 3) if math.isfinite(command.needed) else None,
    }
