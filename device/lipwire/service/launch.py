"""Puts a service together from its plan, and runs it."""

import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from lipwire.errors import SettingError
from lipwire.names import name_key
from lipwire.service.admission import Admission
from lipwire.service.config.schema import Config, Pin
from lipwire.service.controller import Controller
from lipwire.service.dialogue import without_prompts
from lipwire.service.gpio.claim import ClaimedPins
from lipwire.service.gpio.header import Header
from lipwire.service.headset import Headset
from lipwire.service.mqtt.home_assistant import ANY_SENTENCE
from lipwire.service.mqtt.publisher import Publisher
from lipwire.service.notices import Notice, Tell, warning
from lipwire.service.outputs.group import OutputGroup
from lipwire.service.outputs.keyboard import Keyboard
from lipwire.service.outputs.output import Output, ThreadedOutput, make_plugin
from lipwire.service.outputs.prompts import Prompts
from lipwire.service.outputs.speaker import Speaker
from lipwire.service.pairing import load_key
from lipwire.service.plan import HeadsetPlan, ReceiverPlan
from lipwire.service.receiver import Receiver
from lipwire.service.sources.choice import choose_source
from lipwire.service.sources.feed import Feed
from lipwire.service.sources.microphone import Microphone, no_microphone
from lipwire.service.sources.source import Exposure, Source
from lipwire.service.status import StatusReporter
from lipwire.service.stops import stop_sentences
from lipwire.service.supervision import LOCKOUT_FILE

BROKER_START_SECONDS = 1.0
DRY_RUN_SUFFIX = "-dry-run"


@dataclass(frozen=True)
class Options:
    tell: Tell
    stopping: threading.Event = field(default_factory=threading.Event)
    runtime_dir: Path | None = None
    simulate_pins: bool = False
    simulate_plc: bool = False
    wait_for_camera: bool = True
    has_screen: bool = False  # on which the wearer reads what is told
    # Outputs that are driven although the other pins are simulated.
    real_pins: frozenset[int] = frozenset()
    is_recording: Callable[[], bool] = lambda: False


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

    A dry run reaches no pin, PLC, key, plugin or speaker, and publishes under a name that no machine obeys.
    """
    if dry_run:
        plan, options = _disarmed(plan), replace(options, simulate_plc=True)
    config, feedback = plan.config, plan.config.feedback
    if not dry_run:
        _refuse_unguarded(
            config, options, config.gate.button or config.gate.permit, has_mqtt=bool(config.mqtt)
        )
    key = load_key(config)
    tone_volume = feedback.volume if feedback.tones else 0.0
    with ExitStack() as stack:
        speaker = stack.enter_context(
            closing(Speaker(tone_volume, plan.phrases, options.tell, feedback.speaker))
        )

        def tell(notice: Notice) -> None:
            options.tell(notice)
            speaker.tell(notice)

        others = _threaded_outputs(config, plan.folder, outputs, tell, stack, with_keys=not dry_run)
        header = Header(simulated=options.simulate_pins or dry_run, real_pins=options.real_pins)
        status = stack.enter_context(closing(StatusReporter(config.name, options.runtime_dir, tell)))
        pins = ClaimedPins(
            config,
            header,
            options.runtime_dir,
            tell,
            stack,
            led=feedback.led,
            tone_volume=tone_volume,
            speaker=feedback.speaker,
            simulate_plc=options.simulate_plc,
        )
        publisher = Publisher(config.mqtt, config.name, key, _triggers(plan), tell) if config.mqtt else None
        group = OutputGroup(
            pins.bank,
            tell,
            has_remote=bool(config.mqtt or config.plugins or outputs),
            publisher=publisher,
            others=others,
            speaker=speaker,
            plc=pins.plc,
            unproven=plan.unproven,
            rules=config.commands.values(),
        )
        admission, exposure = _admission(pins, config.gate.permit, options), Exposure()
        button = pins.reader(config.gate.button, absent=False)
        controller = Controller(
            config,
            plan.recognizer,
            group,
            admission,
            tell,
            button=button,
            exposure=exposure,
            stop_sentences=partial(stop_sentences, config, plan.commands, plan.grammar),
            voice=Prompts(speaker, feedback, has_screen=options.has_screen) if plan.grammar else None,
        )
        microphone = None
        if plan.hears:
            microphone = Microphone(
                config.microphone.source,
                lambda cause: tell(warning(no_microphone(cause))),
                speaker.look_for_devices,
            )
        source = source or choose_source(config.camera.source, plan.mode, exposure, microphone)
        feed = Feed(source, config.camera.max_delay_seconds, wait_for_camera=options.wait_for_camera)
        stops = [name_key(name) for name, rule in config.commands.items() if rule.stop]
        constants = {**plan.vocabulary, "stop_commands": stops, "pairing": key and key.fingerprint}
        headset = Headset(
            config,
            constants,
            controller,
            feed,
            pins,
            status,
            speaker,
            microphone,
            tell,
            options.is_recording,
        )
        if publisher:
            stack.callback(publisher.link.close)
            publisher.start(BROKER_START_SECONDS)
        headset.run(options.stopping)
        admission.forget()


def run_receiver(plan: ReceiverPlan, options: Options) -> None:
    config, tell = plan.config, options.tell
    publishes = any(rule.publish for rule in config.commands.values())
    _refuse_unguarded(config, options, config.receive.permit, has_mqtt=publishes)
    key = load_key(config)
    with ExitStack() as stack:
        speaker = stack.enter_context(closing(Speaker(0, plan.phrases, tell, config.feedback.speaker)))
        others = _threaded_outputs(config, plan.folder, (), tell, stack)
        status = stack.enter_context(closing(StatusReporter(config.name, options.runtime_dir, tell)))
        pins = ClaimedPins(config, Header(simulated=options.simulate_pins), options.runtime_dir, tell, stack)
        group = OutputGroup(
            pins.bank,
            tell,
            has_remote=bool(config.plugins) or publishes,
            others=others,
            speaker=speaker,
            plc=pins.plc,
            rules=config.commands.values(),
        )
        admission = _admission(pins, config.receive.permit, options)
        Receiver(config, key, group, admission, tell).run(options.stopping, pins, status, speaker)
        admission.forget()


def _refuse_unguarded(config: Config, options: Options, guard: Pin | None, *, has_mqtt: bool) -> None:
    is_guarded = guard or any(source.pin for source in config.inputs.values())
    moves = has_mqtt or config.plugins or (config.modbus and not options.simulate_plc)
    if options.simulate_pins and is_guarded and moves:
        raise SettingError(
            "A simulated button, permit or input pin is always active, but MQTT, a PLC and plugins are real, "
            "so a machine could move unguarded. Use lipwire-device run --dry-run, or a file without them."
        )


def _threaded_outputs(
    config: Config,
    folder: Path,
    given: Sequence[Output],
    tell: Tell,
    stack: ExitStack,
    *,
    with_keys: bool = True,
) -> list[ThreadedOutput]:
    if with_keys and any(rule.keys or rule.text for rule in config.commands.values()):
        given = [*given, Keyboard(config.commands)]
    makers: list[tuple[str, Callable[[], Output]]] = [
        *((type(output).__name__, partial(_itself, output)) for output in given),
        *((f'plugins.factory: "{one.factory}"', partial(make_plugin, one, folder)) for one in config.plugins),
    ]
    return [stack.enter_context(closing(ThreadedOutput(*maker, tell))) for maker in makers]


def _itself(output: Output) -> Output:
    return output


def _admission(pins: ClaimedPins, permit: Pin | None, options: Options) -> Admission:
    lockout_file = options.runtime_dir / LOCKOUT_FILE if options.runtime_dir else None
    return Admission(pins.bank, pins.reader(permit, absent=True), lockout_file)


def _triggers(plan: HeadsetPlan) -> Sequence[str]:
    """A grammar may have millions of sentences, so its triggers are the tables, and one for them all."""
    return [*plan.config.commands, ANY_SENTENCE] if plan.grammar else plan.commands


def _disarmed(plan: HeadsetPlan) -> HeadsetPlan:
    config = without_prompts(plan.config)
    changes = {
        "name": config.name + DRY_RUN_SUFFIX,
        "plugins": [],
        "commands": {name: rule.model_copy(update={"publish": []}) for name, rule in config.commands.items()},
        "feedback": config.feedback.model_copy(update={"tones": False}),
        "mqtt": config.mqtt and config.mqtt.model_copy(update={"home_assistant": False, "receivers": []}),
    }
    return replace(plan, config=config.model_copy(update=changes), phrases={})
