"""A model depends on the content of its recordings, their labels and the options, and on nothing else."""

from lipwire.model.manifest import Inputs
from lipwire.video import read_video
from lipwire_host.recordings.find import Recording
from lipwire_host.training.cache import file_fingerprint, fingerprint
from lipwire_host.training.recipe import Recipe


def digest_inputs(recordings: list[Recording], recipe: Recipe) -> Inputs:
    """A model is up to date while this equals its `manifest.training.inputs`."""
    options = recipe.model_dump_json(exclude_defaults=True, exclude={"word_places"})
    return Inputs(recordings=fingerprint(sorted(map(_content, recordings))), options=fingerprint(options))


def in_content_order(recordings: list[Recording], recipe: Recipe) -> list[Recording]:
    """No file name affects it. The ROI is in pixels of the first recording, so one of that size leads."""
    ordered = sorted(recordings, key=_content)
    if recipe.roi:
        size = _frame_size(next((one for one in recordings if one.has_words), recordings[0]))
        first = next((one for one in ordered if one.has_words and _frame_size(one) == size), None)
        ordered.sort(key=lambda recording: recording is not first)
    return ordered


def _content(recording: Recording) -> tuple[bool, int, str, list[tuple[float, float, str]]]:
    """Long takes sort first. The ROI comes from those, so a short new one leaves cached features valid."""
    labels = [(float(label.start), float(label.end), label.text) for label in recording.labels]
    return recording.is_clip, -len(labels), file_fingerprint(recording.video), labels


def _frame_size(recording: Recording) -> tuple[int, ...]:
    return next(read_video(recording.video)).luma.shape
