"""What a take should make a headset do, worked out on the host with the service's own controller."""

import math
from dataclasses import dataclass

import numpy as np

from lipwire.agent.reports import Edge
from lipwire.events import Command, Frame
from lipwire.model import Model
from lipwire.model.grammar import Grammar
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.controller import Recognizer
from lipwire.service.notices import Kind
from lipwire.service.simulation import ScriptedRecognizer, SimulatedHeadset
from lipwire.soundtrack import read_frames
from lipwire.video import naming
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.labels import Label
from lipwire_host.training.data.sentences import utterances

TICK_SECONDS = 0.02
NO_PICTURE = np.zeros((1, 1), np.uint8)


@dataclass(frozen=True)
class Expected:
    """`commands` and `edges` come from the host's replay. `labels` are those that should pass the gate."""

    commands: list[Command]
    edges: list[Edge]
    labels: tuple[Label, ...]


def expect(take: Recording, config: HeadsetConfig, recognizer: Recognizer, model: Model) -> Expected:
    headset, seconds = SimulatedHeadset(config, recognizer), 0.0
    with naming(take.video):
        for frame in read_frames(take.video, model.hears and config.microphone.use):
            headset.see(frame)
            seconds = frame.seconds
    headset.controller.outputs.make_safe("shut down")
    take.check_length(seconds)
    labels = [
        label._replace(end=min(label.end, seconds))
        for label in utterances(take.labels, model)
        if model.knows(label.text)
    ]
    edges = [Edge.model_validate(notice.details) for _, notice in headset.notices if notice.kind is Kind.PIN]
    return Expected(headset.commands, edges, _passing(labels, config, model.grammar))


def _passing(labels: list[Label], config: HeadsetConfig, grammar: Grammar | None) -> tuple[Label, ...]:
    """The labels that would be carried out if every one were recognised."""
    heard = {}
    for label in labels:
        slots = grammar.slots_of(label.text.split()) if grammar else None
        heard[Command(label.text, label.start, label.end, label.end, 1.0, slots)] = label
    headset = SimulatedHeadset(config, ScriptedRecognizer(heard))
    for tick in range(math.ceil(max((label.end for label in labels), default=0) / TICK_SECONDS) + 2):
        headset.see(Frame(NO_PICTURE, tick * TICK_SECONDS))
    return tuple(heard[command] for command in headset.commands)
