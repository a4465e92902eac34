"""A finished model against recordings that it was not trained on."""

from dataclasses import replace
from typing import Any

from lipwire.decoding.judge import thresholds
from lipwire.events import Command, Reason
from lipwire.model import Model
from lipwire.model.manifest import Method
from lipwire.soundtrack import read_frames
from lipwire.video import naming
from lipwire_host.progress import Progress
from lipwire_host.recognizers import clip_recognizer, stream_recognizer
from lipwire_host.recordings.find import Recording, is_decoy
from lipwire_host.replay import Replay
from lipwire_host.sentences import utterances
from lipwire_host.trials import Trial


def held_out_trials(
    model: Model, recordings: list[Recording], progress: Progress, **settings: Any
) -> list[Trial]:
    """Takes and decoy clips are streamed; other clips are judged whole. `settings` are the `Recognizer`'s."""
    streams = model.manifest.method is not Method.STT_ZERNIKE_CLIP
    trials = []
    for done, recording in enumerate(recordings):
        progress("Listening", done, len(recordings))
        if streams and (not recording.is_clip or is_decoy(recording.labels[0])):
            trials.append(_streamed(model, recording, settings))
        else:
            trials.append(_whole(model, recording, settings))
    return trials


def _streamed(model: Model, recording: Recording, settings: dict[str, Any]) -> Trial:
    replay = Replay(stream_recognizer(model, **settings), recording.video)
    fired = [command for command, refusal in replay if not refusal]
    recording.check_length(replay.seconds)
    # A recogniser that never fires reports each utterance at its highest confidence.
    silent = Replay(
        stream_recognizer(model, sensitivity=0, adapt=settings.get("adapt", True)), recording.video
    )
    nearest = [command for command, refusal in silent if refusal is Reason.UNSURE]
    return Trial(recording.video, utterances(recording.labels, model), False, fired, nearest, replay.faults)


def _whole(model: Model, recording: Recording, settings: dict[str, Any]) -> Trial:
    needed = thresholds(model, **{name: value for name, value in settings.items() if name != "adapt"})
    recognizer = clip_recognizer(model, adapt=settings.get("adapt", True))
    fired: list[Command] = []
    nearest: list[Command] = []
    labels = utterances(recording.labels, model)
    for label in labels:
        with naming(recording.video):
            frames = (
                frame
                for frame in read_frames(recording.video, model.hears)
                if label.start <= frame.seconds <= label.end
            )
            guess, sure = recognizer.judge(frames, needed)
        nearest.append(replace(guess, start=label.start, end=label.end))
        fired += nearest[-1:] if sure else []
    return Trial(recording.video, labels, True, fired, nearest)
