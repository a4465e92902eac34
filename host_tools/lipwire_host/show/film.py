"""Plays a video through a model, and films what the model sees and fires."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lipwire.arrays import Bytes
from lipwire.errors import SettingError, VideoError
from lipwire.events import GAP_SECONDS
from lipwire.frontend.face_view import view_of
from lipwire.frontend.resample import FrameResampler
from lipwire.model import Model
from lipwire.soundtrack import read_frames
from lipwire.video import naming, opened, stated_seconds
from lipwire_host.files import check_writable, write_atomically
from lipwire_host.progress import Progress, quietly
from lipwire_host.recognizers import clip_recognizer, follows_streams, stream_recognizer
from lipwire_host.show.canvas import Canvas
from lipwire_host.show.mp4 import encode_pictures
from lipwire_host.show.sketches import sketcher_of

MAX_SECONDS = 600
MARK = "lipwire show"


def check_film_path(path: Path) -> None:
    """A slip of the hand must not cost a recording, so only an earlier film is written over."""
    if path.suffix.lower() != ".mp4":
        raise SettingError(f"{path} is not named like an MP4 video. Name it like seen.mp4.")
    check_writable(path)
    with suppress(VideoError), opened(path) as container:
        if container.metadata.get("comment") != MARK:
            raise SettingError(f"{path} is a video that `{MARK}` did not make. Give another name.")


def write_film(model: Model, video: Path, path: Path, progress: Progress = quietly) -> None:
    with naming(video):
        content = encode_pictures(drawn_frames(model, video, progress), MARK)
    write_atomically(path, content)


def drawn_frames(model: Model, video: Path, progress: Progress = quietly) -> Iterator[tuple[float, Bytes]]:
    """One for each frame of the video, with its time. Each shows only what was known by then."""
    method, geometry, stated = model.manifest.method, model.manifest.geometry, stated_seconds(video)
    view, canvas = view_of(model), Canvas(geometry)
    recognizer = stream_recognizer(model) if follows_streams(model) else None
    if not recognizer:  # it cannot follow a stream, so its one guess is shown throughout
        canvas.note(clip_recognizer(model).recognize(read_frames(video, model.hears)), None)
    last = -2 * GAP_SECONDS
    for frame in read_frames(video, model.hears):
        if max(frame.seconds, stated) > MAX_SECONDS:
            raise VideoError(
                f"It lasts over {MAX_SECONDS // 60} minutes. Cut out the part that you want to see."
            )
        progress("Drawing", int(frame.seconds), int(max(stated, frame.seconds)) + 1)
        if frame.seconds - last > GAP_SECONDS:
            clock, sketcher = FrameResampler(geometry.rate_hz), sketcher_of(model)
        elif frame.seconds <= last:
            continue
        last, status = frame.seconds, method
        for picture in clock.push(view.of(frame), frame.seconds):
            sketch = sketcher(picture)
        if recognizer:
            fired = recognizer.push(frame)
            for rejection in recognizer.rejections:
                canvas.note(rejection.nearest, rejection.reason)
            for command in fired:
                canvas.note(command, None)
            status += f"   picture: {recognizer.picture}"
        yield frame.seconds, canvas.draw(frame, sketch, status)
