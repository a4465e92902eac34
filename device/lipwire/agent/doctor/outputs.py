"""Checks of the speaker, the pins and the broker."""

import threading
import time
from contextlib import closing

from lipwire.agent.reports import Finding
from lipwire.agent.subscriber import ANSWER_SECONDS, subscribed
from lipwire.errors import LipwireError
from lipwire.service.config.pin_checks import pins_in_use
from lipwire.service.config.schema import Config, Feedback, PinAction
from lipwire.service.config.values import AUTO_SPEAKER
from lipwire.service.gpio.chip import header_chip
from lipwire.service.gpio.header import Header
from lipwire.service.mqtt.messages import topic
from lipwire.service.notices import Kind
from lipwire.service.outputs.tones import RATE_HZ, tone
from lipwire.service.portaudio import CHANGING, OutputChoice, is_built_in, outputs_of, start_portaudio

SPEAKER_SECONDS = 10.0


def check_speaker(feedback: Feedback, *, speaks: bool) -> Finding:
    if not (feedback.tones or speaks):
        return Finding.skipped("speaker", "None is used")
    found: list[Finding] = []
    # On a thread, because a sound driver can hang.
    thread = threading.Thread(target=lambda: found.append(_play_tone(feedback)), daemon=True)
    thread.start()
    thread.join(SPEAKER_SECONDS)
    return found[0] if found else Finding.of("speaker", "It does not answer", problem="Reconnect it.")


def _play_tone(feedback: Feedback) -> Finding:
    try:
        import pyaudio

        with CHANGING:
            audio = start_portaudio()
            try:
                (name, index), outputs = OutputChoice(feedback.speaker).find(audio), outputs_of(audio)
                stream = audio.open(RATE_HZ, 1, pyaudio.paInt16, output=True, output_device_index=index)
                stream.write(tone(Kind.READY, feedback.volume).tobytes())
                stream.stop_stream()
            finally:
                audio.terminate()
    except (ImportError, OSError) as error:
        advice = "Connect an earpiece, or check feedback.speaker."
        return Finding.of("speaker", f"No sound ({error})", problem=advice)
    cards = [output for output in outputs if "(hw:" in output]
    detail = f'Three rising notes were played on "{name}"'
    detail += f". The sound cards are: {'; '.join(cards)}" if cards else ""
    if feedback.speaker == AUTO_SPEAKER and cards and all(map(is_built_in, cards)):
        advice = (
            "That is the Pi's own jack or a monitor, which the wearer may not hear. Plug in a USB earpiece, "
            'or if you did hear it there, set feedback.speaker = "default".'
        )
        return Finding.of("speaker", detail, problem=advice)
    return Finding.of("speaker", detail)


def check_pins(config: Config | None) -> Finding:
    """Claims each as the service does, so outputs stay off."""
    uses = {use.pin: use for use in pins_in_use(config).values()} if config else {}
    if not uses:
        try:
            chip = header_chip()
        except (ImportError, OSError) as error:
            return Finding.skipped("pins", f"None is configured, and none could be used ({error})")
        return Finding.of("pins", f"None is configured. The header is gpiochip{chip.number}, {chip.label}")
    with closing(Header()) as header:
        try:
            for pin, use in uses.items():
                claim = header.output if isinstance(use, PinAction) else header.input
                claim(pin, active_high=use.active_high)
        except LipwireError as error:
            return Finding.of("pins", "Not all are free", problem=str(error))
    return Finding.of("pins", f"{', '.join(map(str, sorted(uses)))} can be claimed")


def check_broker(config: Config | None) -> Finding:
    if not (config and config.mqtt):
        return Finding.skipped("broker", "None is configured")
    echoed, probe = threading.Event(), topic(config.name, "doctor")
    try:
        with subscribed(config.mqtt, probe, lambda _: echoed.set()) as client:
            began = time.monotonic()
            client.publish(probe, "{}")
            if echoed.wait(ANSWER_SECONDS):
                return Finding.of("broker", f"Echoes in {1000 * (time.monotonic() - began):.1f} ms")
            problem = f"Let this user read and write {topic(config.name, '#')} in its access list."
    except LipwireError as error:
        problem = str(error)
    return Finding.of("broker", "No echo", problem=problem)
