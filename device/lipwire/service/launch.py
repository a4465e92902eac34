"""Puts a service together from its plan, and runs it."""

import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from lipwire.errors import SettingError
from lipwire.service.config.schema import ReceiverConfig
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.gpio.header import Header
from lipwire.service.headset import Headset
from lipwire.service.mqtt.home_assistant import ANY_SENTENCE
from lipwire.service.mqtt.publisher import Publisher
from lipwire.service.notices import Notice, Tell, warning
from lipwire.service.outputs.group import OutputGroup
from lipwire.service.outputs.keyboard import Keyboard
from lipwire.service.outputs.output import Output, ThreadedOutput, make_plugin
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.plan import HeadsetPlan
from lipwire.service.receiver import Receiver
from lipwire.service.sources.choice import choose_source
from lipwire.service.sources.feed import Feed
from lipwire.service.sources.microphone import Microphone
from lipwire.service.sources.source import Exposure, Source
from lipwire.service.status import StatusReporter

BROKER_START_SECONDS = 1.0
DRY_RUN_SUFFIX = "-dry-run"


@dataclass(frozen=True)
class Options:
    tell: Tell
    stopping: threading.Event = field(default_factory=threading.Event)
    runtime_dir: Path | None = None
    simulate_pins: bool = False
    wait_for_camera: bool = True
    # Outputs that are driven although the other pins are simulated.
    real_pins: frozenset[int] = frozenset()


def stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    # SIGTSTP is Ctrl-Z, which would otherwise freeze the process with its pins on.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stopping.set())
    return stopping


def run_headset(
    plan: HeadsetPlan,
    options: Options,
    *,
    dry_run: bool = False,
    source: Source | None = None,
    outputs: Sequence[Output] = (),
) -> None:
    """`source` replaces the configured camera, and `outputs` join the configured ones.

    A dry run reaches no pin, key, plugin or speaker, and publishes under a name that no machine obeys.
    """
    plan = _disarmed(plan) if dry_run else plan
    config, feedback = plan.config, plan.config.feedback
    if (
        options.simulate_pins
        and not dry_run
        and (config.gate.button or config.gate.permit)
        and (config.mqtt or config.plugins)
    ):
        raise SettingError(
            "A simulated gate.button or gate.permit is always active, but [mqtt] and plugins are real, so "
            "a machine could move unguarded. Use lipwire-device run --dry-run, or a copy of the file "
            "without them."
        )
    tone_volume = feedback.volume if feedback.tones else 0.0
    outputs = [*outputs, *(make_plugin(plugin, plan.folder) for plugin in config.plugins)]
    if any(rule.keys or rule.text for rule in config.commands.values()) and not dry_run:
        outputs.append(Keyboard(config.commands))
    with ExitStack() as stack:
        speaker = stack.enter_context(closing(Speaker(tone_volume, plan.phrases, options.tell)))

        def tell(notice: Notice) -> None:
            options.tell(notice)
            speaker.tell(notice)

        header = Header(simulated=options.simulate_pins or dry_run, real_pins=options.real_pins)
        status = stack.enter_context(closing(StatusReporter(config.name, options.runtime_dir, options.tell)))
        pins = ClaimedPins(
            config, header, options.runtime_dir, tell, stack, led=feedback.led, tone_volume=tone_volume
        )
        others = [stack.enter_context(closing(ThreadedOutput(output, tell))) for output in outputs]
        publisher = Publisher(config.mqtt, config.name, _triggers(plan), tell) if config.mqtt else None
        exposure = Exposure()
        microphone = (
            Microphone(config.microphone.source, partial(_warn_deaf, tell), speaker.look_for_devices)
            if plan.hears
            else None
        )
        source = source or choose_source(config.camera.source, plan.mode, exposure, microphone)
        feed = Feed(source, config.camera.max_delay_seconds, wait_for_camera=options.wait_for_camera)
        group = OutputGroup(pins.bank, publisher, others, speaker, tell)
        headset = Headset(config, plan.vocabulary, plan.recognizer, feed, exposure, pins, status, group)
        if publisher:
            stack.callback(publisher.link.close)
            publisher.start(BROKER_START_SECONDS)
        headset.run(options.stopping)


def _warn_deaf(tell: Tell, cause: str) -> None:
    tell(
        warning(
            f"No microphone ({cause}), so the lips are read alone. Connect it, or check microphone.source."
        )
    )


def run_receiver(config: ReceiverConfig, options: Options) -> None:
    with ExitStack() as stack:
        status = stack.enter_context(closing(StatusReporter(config.name, options.runtime_dir, options.tell)))
        pins = ClaimedPins(
            config, Header(simulated=options.simulate_pins), options.runtime_dir, options.tell, stack
        )
        Receiver(config, pins, status, options.tell).run(options.stopping)


def _triggers(plan: HeadsetPlan) -> Sequence[str]:
    """A grammar may have millions of sentences, so its triggers are the tables, and one for them all."""
    return [*plan.config.commands, ANY_SENTENCE] if plan.grammar else plan.commands


def _disarmed(plan: HeadsetPlan) -> HeadsetPlan:
    config = plan.config
    changes = {
        "name": config.name + DRY_RUN_SUFFIX,
        "plugins": [],
        "feedback": config.feedback.model_copy(update={"tones": False}),
        "mqtt": config.mqtt and config.mqtt.model_copy(update={"home_assistant": False, "receivers": []}),
    }
    return replace(plan, config=config.model_copy(update=changes), phrases={})
