"""A project's camera: the browser's, the headset's, one of this computer's, or a video file."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path

from lipwire.errors import CameraError, LipwireError, SettingError, VideoError
from lipwire.events import GAP_SECONDS, Frame
from lipwire.frontend.follower import FaceFollower
from lipwire.frontend.view import check_luma, has_shape
from lipwire.model import load_model
from lipwire.model.manifest import Camera as EnrolledCamera
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import Camera
from lipwire.service.config.values import WIDEST
from lipwire.service.sources.choice import choose_source
from lipwire.service.sources.feed import STUCK_SECONDS, Feed
from lipwire.service.sources.microphone import Microphone
from lipwire.service.sources.source import CameraFrames, Exposure, Frames, Mode, Source
from lipwire_host.enrolment.fit import other_shape
from lipwire_host.enrolment.paths import typed_path
from lipwire_host.project.folder import Project
from lipwire_host.project.history import Change
from lipwire_host.project.settings import BROWSER, HEADSET, Settings
from lipwire_host.remote.preview import preview
from lipwire_host.remote.ssh import check_target
from lipwire_host.training.data.framing import camera_of

DEFAULT_MODE = Mode(640, 480, 30, WIDEST)
MAX_PIXELS = 1920 * 1200  # several seconds of frames are held in memory
FACE_FRAMES = 15  # in which to find a whole face: a webcam starts dark
WAIT_SECONDS = 0.2
RELEASE_SECONDS, SILENCE_SECONDS = 15, 25


def choose_camera(project: Project, camera: str, device: str = "", headset_source: str = "") -> Change:
    """`camera` is "browser", "headset", a webcam's number, a V4L2 device, an MJPEG URL or a video file.

    It replaces another camera only once it has given a usable picture, so that one must be closed first.
    """
    before = project.settings()
    device = device.strip() or before.device
    if camera == BROWSER:
        check_has_sound(camera, before.microphone)
        return project.change("Chose the camera.", camera=camera)  # only the page can try it
    if camera != HEADSET:
        camera = str(_parsed(typed_path(camera), Path.cwd()))
    elif not device:
        raise SettingError("The headset has no address yet. Give one, such as pi@headset.local.")
    else:
        check_target(device)
    after = before.model_copy(update={"camera": camera, "device": device})
    new_source = headset_source.strip() not in ("", project.wiring.source())
    if _is_file(project, camera) or (before.camera != "" and (after != before or new_source)):
        _check_picture(project, source_for(project, after, headset_source.strip()))
    with project.history.operation("Chose the camera.") as change:
        project.write_settings(change, camera=camera, device=device)
        if new_source:
            project.wiring.write_source(change, headset_source)
    return change


def check_has_sound(camera: str | int, microphone: str) -> None:
    if camera == BROWSER and microphone:
        raise SettingError(
            "The browser's camera comes without sound. Use another camera, or stop recording your voice."
        )


def _check_picture(project: Project, source: Source) -> None:
    with closing(LiveCamera(source)) as camera:
        check_shape(project.headset_camera(), camera.pictures())


def check_shape(headset: EnrolledCamera | None, frames: Iterable[Frame]) -> EnrolledCamera | None:
    """Refuses pictures that are too small, or that show neither a whole face nor the `headset`'s shape.

    Returns the headset's picture, which these are if there was none and they show no face.
    """
    follower = FaceFollower()
    for frame in islice(frames, FACE_FRAMES):
        check_luma(frame.luma)
        if (headset and has_shape(headset, frame.luma.shape)) or follower.follow(frame.luma, frame.seconds):
            return headset
    if headset:
        raise VideoError(other_shape(headset, camera_of(frame)))
    return camera_of(frame)


def picture_to_match(project: Project) -> EnrolledCamera | None:
    """That of the examples, or else of a model that came without them."""
    with suppress(LipwireError):
        return project.camera() or load_model(project.model_path).camera
    return None


def is_video_file(project: Project) -> bool:
    return _is_file(project, project.settings().camera)


def _is_file(project: Project, camera: str | int) -> bool:
    return camera not in ("", BROWSER, HEADSET) and isinstance(_parsed(camera, project.folder), Path)


def can_prompt(project: Project) -> bool:
    return project.settings().camera != "" and not is_video_file(project)


def check_can_prompt(project: Project) -> None:
    if project.settings().camera != BROWSER:
        source_for(project)
    if is_video_file(project):
        raise SettingError("A video file cannot follow prompts. Choose a camera, or have the video labelled.")


def _parsed(camera: str | int, folder: Path) -> str | int | Path:
    return validate(Camera, {"source": camera}, folder).source


def source_for(project: Project, settings: Settings | None = None, headset_source: str = "") -> Source:
    """The optional arguments stand in for what the project has stored."""
    settings = settings or project.settings()
    if settings.camera == "":
        raise SettingError("No camera is chosen yet. Choose one of this computer, or the headset.")
    if settings.camera == BROWSER:
        raise SettingError("The project uses a browser's camera. Use the studio, or give --camera 0.")
    # The device will ask its camera for the same mode.
    enrolled = project.headset_camera() if settings.camera == HEADSET else project.camera()
    mode = Mode.chosen(project.wiring.config().camera, enrolled or DEFAULT_MODE)
    if settings.camera == HEADSET:
        wanted = project.wiring.config().camera.model_dump(include=set(asdict(mode)), exclude_none=True)
        known = asdict(mode) if enrolled else {"sensor_mode": WIDEST} | wanted
        return partial(
            _headset_frames,
            settings.device,
            {"source": headset_source or project.wiring.source(), **known},
            settings.microphone,
        )
    microphone = Microphone(settings.microphone) if settings.microphone else None
    source = choose_source(
        _parsed(settings.camera, project.folder), mode, Exposure(mouth_seen=True), microphone
    )
    return partial(_looped, source) if _is_file(project, settings.camera) else source


def _headset_frames(device: str, camera: dict[str, object], microphone: str) -> Frames:
    with preview(device, camera, microphone) as frames:
        yield from frames


def _looped(source: Source) -> Frames:
    offset = 0.0
    while True:
        for frame in source():
            assert isinstance(frame, Frame)  # only a live camera's come encoded
            yield replace(
                frame,
                colour=None,
                seconds=frame.seconds + offset,
                sound=frame.sound and frame.sound.later(offset),
            )
        offset += frame.seconds + WAIT_SECONDS / 4


class LiveCamera:
    """Reads on a thread of its own, so that saving an example loses no frame."""

    def __init__(self, source: Source) -> None:
        self._source, self._in_use = source, threading.Lock()
        self._feed = Feed(self._held, STUCK_SECONDS, wait_for_camera=False)

    def frames(self) -> Iterator[Frame | None]:
        """None means that no frame came in time. Time has a gap where the camera was opened again."""
        self._feed.start()
        opening, offset, seconds = 1, 0.0, 0.0
        while True:
            try:
                shot = self._feed.take(WAIT_SECONDS)
            except EOFError:
                raise VideoError("The camera has stopped giving pictures. Check it, and try again.") from None
            if shot is None:
                yield None
                continue
            if shot.frame.luma.size > MAX_PIXELS:
                raise VideoError("The picture is larger than 1920x1200. Choose a smaller one.")
            if shot.opening != opening:
                opening, offset = shot.opening, seconds + 2 * GAP_SECONDS - shot.frame.seconds
            seconds = shot.frame.seconds + offset
            sound = shot.frame.sound
            yield replace(
                shot.frame, luma=shot.frame.luma.copy(), seconds=seconds, sound=sound and sound.later(offset)
            )

    def pictures(self) -> Iterator[Frame]:
        """The frames alone. A long silence is an error."""
        waits = 0
        for frame in self.frames():
            waits = 0 if frame else waits + 1
            if frame:
                yield frame
            elif waits * WAIT_SECONDS > SILENCE_SECONDS:
                raise CameraError("The camera gives no picture. Check it, and try again.")

    def close(self) -> None:
        """Waits for the camera to be free, which on the headset gives it back to the service."""
        self._feed.close()
        if self._in_use.acquire(timeout=RELEASE_SECONDS):
            self._in_use.release()

    def _held(self) -> CameraFrames:
        with self._in_use:
            yield from self._source()
