"""What fired on each example and decoy while it was held out. A later model is compared with this."""

from collections.abc import Iterator

from lipwire.model import Model
from lipwire.model.manifest import HeldOut
from lipwire.names import DECOY
from lipwire_host.recordings.find import is_decoy
from lipwire_host.training.cache import video_digest
from lipwire_host.training.calibration.validation import FoldResult, as_trial
from lipwire_host.training.features.corpus import Corpus
from lipwire_host.trials import fired_between

MOST_ENTRIES = 2000  # a manifest may have 1 MB


def held_out_record(model: Model, corpus: Corpus, results: list[FoldResult]) -> tuple[HeldOut, ...]:
    """A long decoy counts once for each stretch of it."""
    stretches = {(take.recording, stretch.start): stretch for take, _, stretch in corpus.stretches}
    record = []
    for result in results:
        fired, video = as_trial(model, result).fired, video_digest(result.recording.video)
        stretch = stretches[result.recording, result.first_frame]
        for start, end, text in _parts(result, stretch, model.manifest.geometry.rate_hz):
            own = tuple(one.command for one in fired) if result.whole else fired_between(fired, start, end)
            record.append(HeldOut(video=video, start=start, end=end, label=text, fired=own))
    return tuple(sorted(record, key=lambda one: (one.video, one.start))[:MOST_ENTRIES])


def _parts(result: FoldResult, stretch: range, rate_hz: int) -> Iterator[tuple[float, float, str]]:
    first, last = stretch.start / rate_hz, stretch.stop / rate_hz
    for label in result.labels:
        yield round(label.start, 3), round(last if result.recording.is_clip else label.end, 3), label.text
    for label in filter(is_decoy, result.recording.labels):
        if (start := max(label.start, first)) < (end := min(label.end, last)):
            yield round(start, 3), round(end, 3), DECOY
