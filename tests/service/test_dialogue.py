"""Questions and read-backs, from the real recogniser's scores to the pins."""

import json
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from sentence_rig import LATHE, Script, model_of
from service_rig import config_of, until

from lipwire.errors import SettingError
from lipwire.events import Command, Question
from lipwire.service import gated
from lipwire.service.config.command_checks import check_commands
from lipwire.service.config.schema import Feedback
from lipwire.service.controller import Fault
from lipwire.service.dialogue import has_number
from lipwire.service.journaling import Journaling
from lipwire.service.launch import Options
from lipwire.service.notices import Kind
from lipwire.service.outputs.prompts import Prompts
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.plan import HeadsetPlan
from lipwire.service.simulation import SimulatedHeadset
from lipwire_host.remote.log_lines import Lines

ALWAYS, WAKE = 'gate.mode = "always"\n', 'gate = { wake = "listen", open_seconds = 3 }\n'
TABLES = """
commands.stop.stop = true
commands."switch pump on".gpio = { pin = 17, action = "on", latch = true }
commands.speed.slots.rpm = "*"
"""
DOUBT = "switch spindle/pump on", 1.2
NUMBER = "speed four five", 2.2
SPEECH_SECONDS = 1.5


class Run:
    """It is the headset's voice too. `at` gives what else happens, by the second."""

    def __init__(self, toml, *steps, has_sound=True, at=(), watch=lambda recognizer: recognizer):
        self.can_ask = self.can_speak = has_sound
        self.seconds = self._speaks_until = 0.0
        script, due = Script(*steps), sorted(dict(at).items())
        recognizer = watch(script.recognizer(stop_commands=["stop"]))
        self.headset = SimulatedHeadset(config_of(TABLES + toml), recognizer, voice=self)
        for frame in script.frames():
            self.seconds = frame.seconds
            if due and due[0][0] <= frame.seconds:
                due.pop(0)[1](self)
            self.headset.see(frame)
        self.commands = [command.command for command in self.headset.commands]
        self.told = [
            (notice.kind, *filter(None, [notice.details.get("reason")]))
            for _, notice in self.headset.notices
            if notice.kind in (Kind.ASK, Kind.READ_BACK, Kind.CONFIRM, Kind.REFUSED, Kind.COMMAND)
        ]

    def when(self, kind):
        return next(seconds for seconds, notice in self.headset.notices if notice.kind is kind)

    @property
    def is_speaking(self):
        return self.seconds < self._speaks_until

    def speak(self, _prompt):
        self._speaks_until = self.seconds + SPEECH_SECONDS

    def hush(self):
        self._speaks_until = 0

    ask = speak


def test_an_answer_switches_the_pin_on():
    run = Run(ALWAYS, *DOUBT, "pump", 1)
    assert (run.told, run.headset.bank.pins_on) == ([("ask",), ("command",)], [17])


@pytest.mark.parametrize(("toml", "has_sound"), [(ALWAYS, False), (ALWAYS + "feedback.ask = false", True)])
def test_a_question_that_is_not_put_is_a_rejection(toml, has_sound):
    assert Run(toml, *DOUBT, "pump", 1, has_sound=has_sound).told == [("refused", "unsure")]


def test_nothing_is_asked_at_a_closed_gate():
    assert Run(WAKE, *DOUBT, "pump", 1).told == []


def test_the_gate_stays_open_for_a_question_and_closes_with_it():
    assert Run(WAKE, "listen", 0.7, *DOUBT, 2, "pump", 1).commands == ["switch pump on"]
    late = Run(WAKE, "listen", 0.7, *DOUBT, 6.5, "pump", 1)
    assert late.told == [("ask",), ("refused", "no answer")]
    assert late.when(Kind.ASLEEP) == pytest.approx(late.when(Kind.REFUSED), abs=0.1)


def test_the_gate_stays_open_while_a_number_is_seen_to_be_over():
    assert Run(WAKE, "listen", 0.7, *NUMBER, has_sound=False).commands == ["speed four five"]


def test_an_off_that_follows_the_wake_phrase_at_once_is_obeyed():
    def watch(recognizer):
        recognizer.set_stop_commands(["switch pump off"])
        return recognizer

    toml = WAKE + 'commands."switch pump off".gpio = { pin = 17, action = "off" }'
    assert Run(toml, "listen switch pump off", 0.5, watch=watch).commands == ["switch pump off"]
    assert not Run(toml, "listen well", 1.5, "switch pump off", 0.5, watch=watch).commands


def withdraw_permit(run):
    admission = run.headset.controller.admission
    admission.permitted, admission._permit = True, iter([False, *[True] * 999]).__next__


def fail(run):
    run.headset.controller.fail(Fault.REMOTE_STOP)


@pytest.mark.parametrize("event", [fail, withdraw_permit])
def test_a_fault_or_a_lost_permit_ends_a_question_and_a_read_back(event):
    assert not Run(ALWAYS, *DOUBT, "pump", 1, at={2.6: event}).commands
    assert not Run(ALWAYS, *NUMBER, 3, at={4.5: event}).commands


@pytest.mark.parametrize("event", [fail, withdraw_permit])
def test_a_sentence_from_before_a_fault_or_a_lost_permit_does_not_act_after_it(event):
    run = Run(ALWAYS, *NUMBER, "switch pump on", 0.5, has_sound=False, at={2.2: event})
    assert run.commands == ["switch pump on"] and ("refused", "interrupted") in run.told


def test_a_stop_ends_a_question_and_a_read_back():
    assert Run(ALWAYS, *DOUBT, "stop", 1, "pump", 1).commands == ["stop"]
    assert Run(ALWAYS, *NUMBER, "stop", 3).commands == ["stop"]


def test_an_answer_needs_the_button_as_any_command_does():
    def let_go(run):
        run.headset.controller._button = lambda: False

    toml = 'gate = { mode = "button", button.pin = 23 }'
    assert Run(toml, *DOUBT, "pump", 1).commands == ["switch pump on"]
    assert Run(toml, *DOUBT, "pump", 1, at={2: let_go}).told == [("ask",), ("refused", "gate closed")]


def test_an_answer_is_no_confirmation():
    run = Run(ALWAYS + 'commands."switch pump on".confirm = "yes"', *DOUBT, "pump", 1, "yes", 1)
    assert run.told == [("ask",), ("confirm",), ("command",)]


def test_a_number_acts_only_after_it_has_been_read_back():
    run = Run(ALWAYS, *NUMBER, 3)
    assert run.told == [("read back",), ("command",)]
    assert run.when(Kind.COMMAND) - run.when(Kind.READ_BACK) == pytest.approx(SPEECH_SECONDS + 1, abs=0.1)


@pytest.mark.parametrize("objection", ["no", "zero", "yes"])
def test_any_word_cancels_a_number_that_is_read_back(objection):
    run = Run(ALWAYS, *NUMBER, 1.6, objection, 3)
    assert run.told[:2] == [("read back",), ("refused", "interrupted")]
    assert "speed four five" not in run.commands


def test_a_sentence_that_cancels_a_number_starts_nothing_but_the_next_one_does():
    run = Run(ALWAYS, *NUMBER, 1.2, "switch pump on", 2)
    assert run.told == [("read back",), ("refused", "interrupted"), ("refused", "interrupted")]
    assert Run(ALWAYS, *NUMBER, 1.2, "switch pump on", 2, "switch pump on", 2).commands == ["switch pump on"]


def test_no_number_acts_unheard_after_the_sound_has_failed():
    run = Run(ALWAYS, *NUMBER, 4, *NUMBER, 3, at={8: lambda run: setattr(run, "can_speak", False)})
    assert run.told == [("read back",), ("command",), ("refused", "it cannot be read back: no sound")]


def test_a_number_with_a_confirmation_is_read_back_and_waits_for_it():
    toml = 'gate = { mode = "always", confirm_seconds = 2 }\ncommands.speed.confirm = "yes"'
    assert Run(toml, *NUMBER, 2, "yes", 1).told == [("confirm",), ("read back",), ("command",)]
    assert Run(toml, *NUMBER, "yes", 2).told[2:] == [("refused", "interrupted")]
    assert Run(toml, *NUMBER, 4).told[-1] == ("refused", "not confirmed")


@pytest.mark.parametrize(
    ("toml", "has_sound", "told"),
    [
        ("", False, [("command",)]),
        ("feedback.read_back = false", True, [("command",)]),
        ("commands.speed.read_back = false", True, [("command",)]),
        ("commands.speed.urgent = true", True, [("command",)]),
        ("commands.speed.read_back = true", False, [("refused", "it cannot be read back: no sound")]),
    ],
)
def test_a_number_that_is_not_read_back(toml, has_sound, told):
    assert Run(ALWAYS + toml, *NUMBER, has_sound=has_sound).told == told


def test_a_number_is_known_however_it_is_written():
    numbers = ["4 5 0", "Fifteen", "twenty-five", "2.5", "450rpm", "1,000"]
    values = [*numbers, "tension", "stone", "on"]
    assert [one for one in values if has_number(Command("", 0, 0, 0, 1, {"slot": one}))] == numbers


def test_a_number_is_dropped_if_the_speaker_fails_while_it_is_read():
    assert not Run(ALWAYS, *NUMBER, 3, at={4.5: lambda run: setattr(run, "can_speak", False)}).commands


@pytest.mark.parametrize(
    ("toml", "has_grammar", "message"),
    [
        ("commands.yes.read_back = true", False, "yes.read_back: the model has no grammar"),
        ("commands.stop = { stop = true, read_back = true }", True, "cannot apply to a stop"),
        ("commands.yes.read_back = true\nfeedback.tones = false", True, "needs sound"),
    ],
)
def test_a_read_back_that_could_never_happen_is_refused(toml, has_grammar, message):
    grammar = model_of(LATHE).grammar
    with pytest.raises(SettingError, match=message):
        check_commands(config_of(ALWAYS + toml), grammar.words, (), grammar if has_grammar else None)


@pytest.mark.parametrize("ask", [False, True])
def test_a_gated_recogniser_asks_only_if_told_to_and_waits_for_a_number(monkeypatch, ask):
    script = Script("listen", 0.7, *NUMBER, "listen", 0.7, *DOUBT, "pump", 1)
    monkeypatch.setattr(gated, "make_recognizer", lambda *_: script.recognizer())
    recognizer = gated.GatedRecognizer(script.model, gate={"wake": "listen", "open_seconds": 3}, ask=ask)
    fired = [command.command for frame in script.frames() for command in recognizer.push(frame)]
    assert fired == ["speed four five"] + ["switch pump on"] * ask


def test_the_journal_has_the_reasons_and_the_answer(tmp_path):
    config = config_of(ALWAYS)
    with ExitStack() as stack:
        journaling = Journaling(tmp_path, config, Options(lambda _: None), stack)

        def watch(recognizer):
            plan = HeadsetPlan(config, Path(), (), None, recognizer, {})
            return journaling.applied_to(plan, may_record=False).recognizer

        run = Run(ALWAYS, "speed", "four five " * 18, 3, *DOUBT, "pump", 1, watch=watch)
    assert run.told == [("refused", "too long"), ("ask",), ("command",)]
    (file,) = tmp_path.glob("journal/*")
    entries = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    lines = [Lines().of(entry)[-1] for entry in entries if entry.get("event") == "utterance"]
    assert "rejected (too long)" in lines[0] and "rejected (unsure)" in lines[1]
    assert '"switch pump on" accepted as the answer to "switch ? on"' in lines[2]


def sounds(loudspeaker, prompt):
    """Whether each run of sound that reaches ALSA is a pure note."""
    loudspeaker.write_bytes(b"")
    with closing(Speaker(0.5, {}, lambda _: None)) as speaker:
        prompts = Prompts(speaker, Feedback(), has_screen=False)
        prompt(prompts)
        assert prompts.is_speaking
        until(lambda: not prompts.is_speaking)
    content = until(loudspeaker.read_bytes)
    blocks = np.frombuffer(content[: len(content) // 1920 * 1920], np.int16).reshape(-1, 960)
    power = np.abs(np.fft.rfft(blocks)) ** 2
    kinds = np.where(power[:, 14:17].sum(1) > 0.8 * power.sum(1), "note", "speech")
    return [kind for kind, _ in groupby(np.where(blocks.std(1) > 300, kinds, "")) if kind]


def test_a_question_is_spoken_with_a_note_for_its_gap_or_else_counted_in_pips(loudspeaker, monkeypatch):
    question = Question(("switch", "pump", "on"), 1, "device", ("spindle", "pump"))
    spoken = sounds(loudspeaker, lambda prompts: prompts.ask(question))
    assert [kind for kind, _ in groupby(spoken)] == ["speech", "note", "speech"]
    monkeypatch.setattr("subprocess.run", lambda *_, **__: Path("/no/espeak-ng").read_bytes())
    assert sounds(loudspeaker, lambda prompts: prompts.ask(replace(question, place=2))).count("note") == 3


def test_without_a_speaker_only_a_screen_can_ask(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyaudio", None)
    with closing(Speaker(0.5, {}, lambda _: None)) as speaker:
        until(speaker.check)
        device, laptop = (Prompts(speaker, Feedback(), has_screen=screen) for screen in (False, True))
        assert (device.can_ask, device.can_speak, laptop.can_ask, laptop.can_speak) == (0, 0, 1, 0)
