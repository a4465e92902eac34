"""Loads and checks a configuration and all that it names. Touches no pin, camera or network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lipwire.errors import LipwireError, SettingError
from lipwire.events import Command, Frame
from lipwire.names import name_key
from lipwire.service.config.command_checks import check_commands, check_sensor_mode, check_spellings
from lipwire.service.config.evidence import check_evidence, unproven
from lipwire.service.config.pin_checks import check_pins
from lipwire.service.config.reading import key_path, validate
from lipwire.service.config.remote_checks import check_plc, check_publications
from lipwire.service.config.schema import Camera, Config, HeadsetConfig, ReceiverConfig
from lipwire.service.config.sentence_checks import MAX_TUNED_SENTENCES, sentences_of
from lipwire.service.controller import Recognizer
from lipwire.service.footprint import collecting_seldom, releasing_compiler, without_scipy
from lipwire.service.mqtt.link import make_client
from lipwire.service.outputs.output import find_factory
from lipwire.service.outputs.phrases import Phrase, load_phrases
from lipwire.service.outputs.prompts import check_speech
from lipwire.service.pairing import load_key
from lipwire.service.sources.source import Mode
from lipwire.service.stops import stop_sentences
from lipwire.video import read_video

if TYPE_CHECKING:
    from lipwire import recognizer
    from lipwire.model import Model
    from lipwire.model.grammar import Grammar

Settings = dict[str, Any]


@dataclass(frozen=True)
class HeadsetPlan:
    config: HeadsetConfig
    folder: Path
    commands: tuple[str, ...]
    mode: Mode
    recognizer: Recognizer
    phrases: dict[str, Phrase]
    grammar: "Grammar | None" = None
    hears: bool = False
    # Why a command may not switch a pin on, or None if it may.
    unproven: Callable[[Command], str | None] = lambda _command: None

    @property
    def vocabulary(self) -> dict[str, object]:
        if not self.grammar:
            return {"commands": self.commands}
        slots = {slot: self.grammar.values_of(slot) for slot in self.grammar.slot_names}
        return {"commands": self.commands, "slots": slots}


@dataclass(frozen=True)
class ReceiverPlan:
    config: ReceiverConfig
    folder: Path
    phrases: dict[str, Phrase]


@contextmanager
def blaming(where: Path | str) -> Iterator[None]:
    """Puts `where` in front of the message of any bad input."""
    try:
        yield
    except LipwireError as error:
        raise type(error)(f"{where}: {error}") from error


def is_for_receiver(settings: Settings) -> bool:
    return "receive" in settings


def with_source(settings: Settings, source: str) -> Settings:
    """`settings` with a source from the command line, where a file is relative to the working directory."""
    camera = settings.get("camera", {})
    given = validate(Camera, {"source": source}, Path.cwd()).source
    return settings | {"camera": camera | {"source": given} if isinstance(camera, dict) else camera}


def without_remote_outputs(settings: Settings) -> Settings:
    """A headset's checked `settings` without its broker and its plugins."""
    commands = {
        name: {key: value for key, value in table.items() if key != "publish"}
        for name, table in settings.get("commands", {}).items()
    }
    kept = {key: value for key, value in settings.items() if key not in ("mqtt", "plugins")}
    return kept | {"commands": commands}


def check_receiver(settings: Settings, folder: Path) -> ReceiverConfig:
    """What can be checked without reading another file, and so on any computer."""
    if not is_for_receiver(settings):
        raise SettingError(
            '[receive] is missing. A receiver has a file of its own, with headset = "NAME" there.'
        )
    config = validate(ReceiverConfig, settings, folder)
    if config.name == config.receive.headset:
        raise SettingError("name is the same as receive.headset. Give the receiver a name of its own.")
    _check_shared(config)
    return config


def plan_receiver(settings: Settings, folder: Path) -> ReceiverPlan:
    config = check_receiver(settings, folder)
    make_client(config.mqtt, config.name)
    load_key(config)
    for plugin in config.plugins:
        find_factory(plugin, folder)
    return ReceiverPlan(config, folder, load_phrases(config))


def check_headset(settings: Settings, folder: Path) -> HeadsetConfig:
    """As `check_receiver`."""
    if is_for_receiver(settings):
        raise SettingError("[receive] makes this a receiver's file. Start it with lipwire-device receive.")
    config = validate(HeadsetConfig, settings, folder)
    if config.mqtt and "name" not in settings:
        raise SettingError("name is missing. With [mqtt], each headset needs a name of its own.")
    _check_shared(config)
    return config


def plan_headset(settings: Settings, folder: Path) -> HeadsetPlan:
    config = check_headset(settings, folder)
    if config.mqtt:
        make_client(config.mqtt, config.name)
        load_key(config)
    with blaming("model"), without_scipy():
        from lipwire.model import load_model  # a receiver does without numba

        model = load_model(config.model)
    check_commands(config, model.commands, model.look_alikes, model.grammar)
    check_evidence(config, model.manifest)
    check_sensor_mode(config, model.camera.sensor_mode)
    for plugin in config.plugins:
        find_factory(plugin, folder)
    phrases = load_phrases(config)
    if insisting := [name for name, rule in config.commands.items() if rule.read_back]:
        check_speech(config.feedback, key_path("commands", insisting[0], "read_back"))
    with blaming("model"), without_scipy():
        recognizer = make_recognizer(config, model)
    camera, mode = config.camera, Mode.chosen(config.camera, model.camera)
    with blaming("camera.source" if isinstance(camera.source, Path) else "camera.width and camera.height"):
        recognizer.push(_sample_frame(camera.source, mode))
    recognizer.reset()
    hears = model.hears and config.microphone.use
    evidence = partial(unproven, config, model.manifest)
    return HeadsetPlan(
        config, folder, model.commands, mode, recognizer, phrases, model.grammar, hears, evidence
    )


def _check_shared(config: Config) -> None:
    check_spellings(config.commands)
    check_pins(config)
    check_plc(config)
    check_publications(config)


def make_recognizer(config: HeadsetConfig, model: "Model") -> "recognizer.Recognizer":
    from lipwire import recognizer
    from lipwire.audio.pipeline import check_fit_for_device

    check_fit_for_device(model)
    # Stops come last, so a sentence that matches a stop and another table gets the stop's threshold.
    rules = {
        name_key(sentence): rule
        for name, rule in sorted(config.commands.items(), key=lambda table: table[1].stop)
        if rule.stop or rule.sensitivity is not None
        for sentence in islice(sentences_of(name, rule, model.grammar), MAX_TUNED_SENTENCES)
    }
    made = recognizer.Recognizer(
        model,
        sensitivity=config.recognition.sensitivity,
        sensitivities={
            name: rule.sensitivity for name, rule in rules.items() if rule.sensitivity is not None
        },
        stop_commands=stop_sentences(config, model.commands, model.grammar),
        adapt=config.recognition.adapt,
    )
    with releasing_compiler(), collecting_seldom():
        made.warm_up()
    return made


def _sample_frame(source: str | int | Path, mode: Mode) -> Frame:
    """A frame of the shape that the source will give, to see whether the model takes it."""
    if isinstance(source, Path):
        return next(read_video(source))
    return Frame(np.zeros((mode.height, mode.width), np.uint8), 0.0)
