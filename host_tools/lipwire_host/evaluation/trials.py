"""A finished model against recordings that it was not trained on."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import Any

from lipwire.decoding.acceptance import thresholds
from lipwire.events import Command, Frame
from lipwire.model import Model
from lipwire.soundtrack import read_frames
from lipwire.video import naming
from lipwire_host.progress import Progress
from lipwire_host.recognizers import clip_recognizer, follows_streams, stream_recognizer
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.recordings.labels import Label
from lipwire_host.replay import Replay
from lipwire_host.training.data.sentences import in_words_of, utterances
from lipwire_host.trials import Trial

SHARED_FRAMES = 4  # labels may touch, and the end of one shows only in the frame after it


def held_out_trials(
    model: Model, recordings: list[Recording], progress: Progress, **settings: Any
) -> list[Trial]:
    """Takes and decoy clips are streamed; other clips are judged whole. `settings` are the `Recognizer`'s."""
    streams = follows_streams(model)
    trials = []
    for done, recording in enumerate(in_words_of(model.grammar, recordings)):
        progress("Listening", done, len(recordings))
        if streams and (not recording.is_clip or is_decoy(recording.labels[0])):
            trials.append(_streamed(model, recording, settings))
        else:
            trials.append(_whole(model, recording, settings))
    return trials


def _streamed(model: Model, recording: Recording, settings: dict[str, Any]) -> Trial:
    recognizer = stream_recognizer(model, guess=True, **settings)
    replay = Replay(recognizer, recording.video)
    fired = [command for command, refusal in replay if not refusal]
    recording.check_length(replay.seconds)
    labels = utterances(recording.labels, model)
    return Trial(recording.video, labels, False, fired, recognizer.guesses, replay.faults)


def _whole(model: Model, recording: Recording, settings: dict[str, Any]) -> Trial:
    needed = thresholds(model, **{name: value for name, value in settings.items() if name != "adapt"})
    recognizer = clip_recognizer(model, adapt=settings.get("adapt", True))
    fired: list[Command] = []
    nearest: list[Command] = []
    labels = utterances(recording.labels, model)
    with naming(recording.video):
        for label, frames in zip(
            labels, _during(labels, read_frames(recording.video, model.hears)), strict=True
        ):
            guess, sure = recognizer.judge(frames, needed)
            nearest.append(replace(guess, start=label.start, end=label.end))
            fired += nearest[-1:] if sure else []
    return Trial(recording.video, labels, True, fired, nearest)


def _during(labels: Sequence[Label], frames: Iterator[Frame]) -> Iterator[Iterator[Frame]]:
    """The frames of each label in turn, from one pass through the video."""
    recent: deque[Frame] = deque(maxlen=SHARED_FRAMES)

    def noted() -> Iterator[Frame]:
        for frame in frames:
            recent.append(frame)
            yield frame

    def of(label: Label) -> Iterator[Frame]:
        begun = (frame for frame in chain(list(recent), noted()) if frame.seconds >= label.start)
        return takewhile(lambda frame: frame.seconds <= label.end, begun)

    yield from map(of, labels)
    deque(frames, maxlen=0)  # a file that is cut short says so at its end
