"""Checks of the camera and the microphone. Only figures leave the device, no picture or sound."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from lipwire.agent.camera import camera_frames
from lipwire.agent.reports import Finding
from lipwire.errors import LipwireError, RestartError
from lipwire.events import Frame, Picture
from lipwire.model import Model, load_model
from lipwire.service import plan
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.sources.microphone import Microphone
from lipwire.service.sources.source import Exposure, Focus, LockedSettings
from lipwire.sound import joined

CAPTURE_SECONDS = 2.0
MIN_FPS = 15
MAX_BUSY_SHARE = 0.5
MIN_DIOPTRES = 2.0  # 50 cm
MAX_FLICKER = 0.02
MIN_FLICKER_HZ = 4.0  # lips move more slowly; 120 Hz shows as 5 Hz at 25 fps, and 100 Hz as 10 Hz at 30
DARK_LEVEL = 16  # below this grey level, noise would count as flicker
FULL_SCALE = 2**15
NEED_THE_CAMERA = ("focus", "flicker", "picture", "speed", "hearing")
PICTURE_ADVICE = {
    Picture.TOO_DARK: "Uncover the lens, and light the mouth as at the enrolment.",
    Picture.TOO_BRIGHT: "Shade the lens, and light the mouth as at the enrolment.",
    Picture.BLURRED: "Clean the lens, and set the camera at the enrolment's distance.",
    Picture.UPSIDE_DOWN: "Turn the camera half a turn, so that it is as at the enrolment.",
    Picture.MOUTH_LOST: "Put the headset on, and aim the camera at the mouth as at the enrolment.",
    Picture.FROZEN: "The camera repeats one picture. Reconnect it.",
    Picture.TOO_SLOW: "Give the camera more light, or a smaller picture.",
    Picture.SETTLING: "It never settles. Fix the camera and the light firmly.",
}


def check_camera(config: HeadsetConfig | None) -> Iterator[Finding]:
    losses: list[str] = []
    exposure = Exposure(mouth_seen=True)
    try:
        model = load_model(config.model) if config else None
        hears = config and model and model.hears and config.microphone.use
        microphone = Microphone(config.microphone.source, losses.append) if config and hears else None
        frames = _capture(microphone, exposure)
    except (LipwireError, RestartError) as error:
        yield Finding.of("camera", "No pictures", problem=str(error))
        yield from (Finding.skipped(check, "Needs the camera") for check in NEED_THE_CAMERA)
        return
    (height, width), seconds = frames[0].luma.shape, frames[-1].seconds - frames[0].seconds
    fps = (len(frames) - 1) / seconds
    slow = PICTURE_ADVICE[Picture.TOO_SLOW] if fps < MIN_FPS else None
    sensor = f", sensor mode {frames[0].sensor_mode}" if frames[0].sensor_mode else ""
    yield Finding.of("camera", f"{width}x{height} at {fps:.0f} frames a second{sensor}", problem=slow)
    yield _focus(exposure.settings)
    yield _flicker(frames, exposure.settings)
    if config is None or model is None:
        yield from (Finding.skipped(check, "Needs a model") for check in ("picture", "speed"))
    else:
        yield from _recognition(config, model, frames, seconds)
    yield _hearing(frames, losses) if microphone else Finding.skipped("hearing", "None is used")


def _capture(microphone: Microphone | None, exposure: Exposure) -> list[Frame]:
    seen: list[Frame] = []
    with closing(camera_frames(microphone=microphone, exposure=exposure)) as frames:
        for frame in frames:
            seen.append(replace(frame, luma=frame.luma.copy()))
            if frame.seconds - seen[0].seconds >= CAPTURE_SECONDS:
                return seen
    raise LipwireError(f"The video ends within {CAPTURE_SECONDS:.0f} s. Give a longer one.")


def _focus(settings: LockedSettings | None) -> Finding:
    if not settings or settings.dioptres is None:
        return Finding.skipped("focus", "This camera does not report its lens")
    place = f"{100 / settings.dioptres:.1f} cm" if settings.dioptres > 1 else "1 m or more"
    if settings.focus is Focus.NOT_FOUND:
        advice = "Light the mouth, move the camera further from it, or set camera.focus_cm."
        return Finding.of("focus", f"Not found, so the lens is at {place}", problem=advice)
    is_far = settings.focus is Focus.FOUND and settings.dioptres < MIN_DIOPTRES
    advice = "That is not a mouth in a headset. Put it on, or set camera.focus_cm."
    return Finding.of(
        "focus", f"{settings.focus.capitalize()} at {place}", problem=advice if is_far else None
    )


def _flicker(frames: list[Frame], settings: LockedSettings | None) -> Finding:
    depth = flicker_depth(frames)
    detail = f"{depth:.1%} of the brightness"
    if settings and settings.exposure_us and settings.gain:
        detail += (
            f", at an exposure of {settings.exposure_us / 1000:.1f} ms and a gain of {settings.gain:.1f}"
        )
    advice = "Light the mouth with a steady LED, shade it from the room's lamps, or set camera.mains_hz."
    return Finding.of("flicker", detail, problem=advice if depth > MAX_FLICKER else None)


def flicker_depth(frames: list[Frame]) -> float:
    """The strongest fast oscillation of brightness that most rows share, as a share of their brightness.

    Row by row, because a rolling shutter turns flicker into bands, which cancel over the whole picture.
    """
    rows = np.array([frame.luma.mean(axis=1) for frame in frames])  # (frames, rows)
    seconds = np.array([frame.seconds - frames[0].seconds for frame in frames])
    window = np.hanning(len(frames) + 2)[1:-1]
    window /= window.sum()
    brightness = window @ rows
    hertz = np.arange(MIN_FLICKER_HZ, (len(frames) - 1) / seconds[-1] / 2, 0.25)
    waves = window * np.exp(-2j * np.pi * hertz[:, None] * seconds)
    amplitudes = 2 * abs(waves @ (rows - brightness)) / np.maximum(brightness, DARK_LEVEL)
    return float(np.median(amplitudes, axis=1).max(initial=0))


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
