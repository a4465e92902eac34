"""Checks each part of a device in turn, with the service stopped, and says what to do about a failure."""

import math
import re
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from lipwire.agent import layout, releases, units, vitals
from lipwire.agent.camera import camera_frames
from lipwire.agent.reports import Finding, problems_of
from lipwire.agent.subscriber import ANSWER_SECONDS, subscribed
from lipwire.errors import LipwireError, RestartError
from lipwire.events import Frame, Picture
from lipwire.model import Model, load_model
from lipwire.service import plan
from lipwire.service.config.pin_checks import pins_in_use
from lipwire.service.config.schema import Config, HeadsetConfig, PinAction
from lipwire.service.gpio.header import Header
from lipwire.service.mqtt.messages import topic
from lipwire.service.sources.microphone import Microphone
from lipwire.sound import joined

CAPTURE_SECONDS = 2.0
MIN_FPS = 15
MAX_BUSY_SHARE = 0.5
MAX_CELSIUS = 75  # a Pi slows itself down from 80
MIN_FREE_MB = 200
FULL_SCALE = 2**15
PICTURE_ADVICE = {
    Picture.TOO_DARK: "Uncover the lens, and light the mouth as at the enrolment.",
    Picture.TOO_BRIGHT: "Shade the lens, and light the mouth as at the enrolment.",
    Picture.BLURRED: "Clean the lens, and set the camera at the enrolment's distance.",
    Picture.MOUTH_LOST: "Put the headset on, and aim the camera at the mouth as at the enrolment.",
    Picture.FROZEN: "The camera repeats one picture. Reconnect it.",
    Picture.TOO_SLOW: "Give the camera more light, or a smaller picture.",
    Picture.SETTLING: "It never settles. Fix the camera and the light firmly.",
}


def examine_device() -> list[Finding]:
    with units.locked() as lock:
        release = releases.at(layout.CURRENT)
        config = release.config() if release else None
        findings = [_service(release)]
        with units.service_paused(lock):
            if config is None or isinstance(config, HeadsetConfig):
                findings += _camera_checks(config)
            findings.append(_pins(config))
    return [*findings, _boot_settings(), _broker(config), _power(), _temperature(), _storage()]


def _service(release: releases.Release | None) -> Finding:
    if release is None:
        return Finding.of("service", "No release is installed", problem="Run lipwire flash.")
    try:
        release.verify()
    except LipwireError as error:
        return Finding.of("service", "Its files are damaged", problem=str(error))
    status = units.status()
    if status and (problems := problems_of(status)):
        return Finding.of("service", f"Release {release.name} is running", problem=" ".join(problems))
    if status and status["healthy"]:
        return Finding.of("service", f"Release {release.name} is healthy")
    cause = (status.get("fault") or "not ready") if status else f"not running: {units.last_error()}"
    return Finding.of(
        "service", f"Release {release.name}: {cause}", problem="Fix what fails below, or roll back."
    )


def _camera_checks(config: HeadsetConfig | None) -> Iterator[Finding]:
    losses: list[str] = []
    try:
        model = load_model(config.model) if config else None
        hears = config and model and model.hears and config.microphone.use
        microphone = Microphone(config.microphone.source, losses.append) if config and hears else None
        frames = _capture(microphone)
    except (LipwireError, RestartError) as error:
        yield Finding.of("camera", "No pictures", problem=str(error))
        yield from (Finding.skipped(check, "Needs the camera") for check in ("picture", "speed", "hearing"))
        return
    (height, width), seconds = frames[0].luma.shape, frames[-1].seconds - frames[0].seconds
    fps = (len(frames) - 1) / seconds
    slow = PICTURE_ADVICE[Picture.TOO_SLOW] if fps < MIN_FPS else None
    yield Finding.of("camera", f"{width}x{height} at {fps:.0f} frames a second", problem=slow)
    if config is None or model is None:
        yield from (Finding.skipped(check, "Needs a model") for check in ("picture", "speed"))
    else:
        yield from _recognition(config, model, frames, seconds)
    yield _hearing(frames, losses) if microphone else Finding.skipped("hearing", "None is used")


def _capture(microphone: Microphone | None) -> list[Frame]:
    seen: list[Frame] = []
    with closing(camera_frames(microphone=microphone)) as frames:
        for frame in frames:
            seen.append(Frame(frame.luma.copy(), frame.seconds, sound=frame.sound))
            if frame.seconds - seen[0].seconds >= CAPTURE_SECONDS:
                return seen
    raise LipwireError(f"The video ends within {CAPTURE_SECONDS:.0f} s. Give a longer one.")


def _recognition(
    config: HeadsetConfig, model: Model, frames: list[Frame], seconds: float
) -> Iterator[Finding]:
    recognizer, states = plan.make_recognizer(config, model), Counter[Picture]()
    began = time.thread_time()
    try:
        for frame in frames:
            recognizer.push(frame)
            states[recognizer.picture] += 1
    except LipwireError as error:
        yield Finding.of("picture", "It does not fit the model", problem=str(error))
        return
    spent = time.thread_time() - began
    usual = states.most_common(1)[0][0]
    yield Finding.of(
        "picture",
        f"{usual.capitalize()} in {states[usual] / len(frames):.0%} of the frames",
        problem=PICTURE_ADVICE.get(usual),
    )
    advice = "Lower camera.fps, or use a faster Pi." if spent / seconds > MAX_BUSY_SHARE else None
    detail = f"{1000 * spent / len(frames):.1f} ms a frame, {spent / seconds:.1%} of a core"
    yield Finding.of("speed", detail, problem=advice)


def _hearing(frames: list[Frame], losses: list[str]) -> Finding:
    """Only the level of the sound leaves the device."""
    sound = joined([frame.sound for frame in frames if frame.sound])
    if losses or not sound:
        detail = f"No sound ({losses[0]})" if losses else "No sound"
        return Finding.of("hearing", detail, problem="Connect it, or check microphone.source.")
    if not sound.samples.any():
        return Finding.of(
            "hearing", "Only silence", problem="Unmute it, and speak while lipwire doctor runs."
        )
    peak_db = 20 * math.log10(abs(sound.samples / FULL_SCALE).max())
    return Finding.of("hearing", f"Sound comes in, with peaks of {peak_db:.0f} dBFS")


def _pins(config: Config | None) -> Finding:
    """Claims each as the service does, so outputs stay off."""
    uses = {use.pin: use for use in pins_in_use(config).values()} if config else {}
    if not uses:
        return Finding.skipped("pins", "None is configured")
    with closing(Header()) as header:
        try:
            for pin, use in uses.items():
                claim = header.output if isinstance(use, PinAction) else header.input
                claim(pin, active_high=use.active_high)
        except LipwireError as error:
            return Finding.of("pins", "Not all are free", problem=str(error))
    return Finding.of("pins", f"{', '.join(map(str, sorted(uses)))} can be claimed")


def _boot_settings() -> Finding:
    if not layout.BOOT_SETTINGS.exists():
        return Finding.skipped("boot", "There is no config.txt")
    if re.search(rb"(?m)^dtparam=strict_gpiod", layout.BOOT_SETTINGS.read_bytes()):
        return Finding.of("boot", "config.txt has dtparam=strict_gpiod")
    return Finding.of("boot", "A pin would stay on after a crash", problem="Run lipwire setup again.")


def _broker(config: Config | None) -> Finding:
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


def _power() -> Finding:
    was_low = vitals.had_low_voltage()
    if was_low is None:
        return Finding.skipped("power", "No Pi firmware answers")
    if was_low:
        return Finding.of(
            "power", "The voltage has been low", problem="Use a stronger supply and a shorter cable."
        )
    return Finding.of("power", "No low voltage since the boot")


def _temperature() -> Finding:
    if (celsius := vitals.celsius()) is None:
        return Finding.skipped("heat", "There is no sensor")
    advice = "Give it a heat sink and a vented case." if celsius > MAX_CELSIUS else None
    return Finding.of("heat", f"{celsius:.0f} C", problem=advice)


def _storage() -> Finding:
    free_mb = shutil.disk_usage(layout.STATE).free >> 20
    advice = "Free some space before the next flash." if free_mb < MIN_FREE_MB else None
    return Finding.of("storage", f"{free_mb} MB free", problem=advice)
