"""Which clips of a headset or of Talk are learnt. They come daily, and training must not slow for ever."""

from collections import Counter
from dataclasses import replace

from lipwire.names import DECOY, name_key
from lipwire_host.recordings.find import Recording
from lipwire_host.recordings.footage import CLIP_TAG, TALK_TAG, captured_at
from lipwire_host.training.cache import file_fingerprint

CLIPS_FOR_EACH_COMMAND, DECOY_CLIPS = 15, 150
DAY_LENGTH = len("2027-01-04")


def capped(recordings: list[Recording], sentences: bool) -> list[Recording]:
    """All of the enrolment, and of each command the newest clip of every day, then the next, up to a cap.

    With `sentences`, a clip is taken while any of its words is under the cap.
    """
    recordings = [replace(one, captured=captured_at(one.video, (CLIP_TAG, TALK_TAG))) for one in recordings]
    clips = [(one.captured, file_fingerprint(one.video), one) for one in recordings if one.captured]
    in_day, turns = Counter[tuple[str, str]](), []
    for captured, _, clip in sorted(clips, key=lambda dated: dated[:2], reverse=True):
        keys = [(captured[:DAY_LENGTH], name) for name in _names(clip, sentences)]
        turns.append((min((in_day[key] for key in keys), default=0), clip))
        in_day.update(keys)
    taken, chosen = Counter[str](), set()
    for _, clip in sorted(turns, key=lambda turn: turn[0]):
        names = _names(clip, sentences)
        if any(taken[name] < (DECOY_CLIPS if name == DECOY else CLIPS_FOR_EACH_COMMAND) for name in names):
            taken.update(names)
            chosen.add(clip)
    return [one for one in recordings if not one.captured or one in chosen]


def enrolment_of(recordings: list[Recording]) -> list[Recording]:
    """Those that show the camera's whole picture, unless none of them has a word."""
    whole = [one for one in recordings if not (one.captured and captured_at(one.video))]
    return whole if any(one.has_words for one in whole) else recordings


def _names(clip: Recording, sentences: bool) -> set[str]:
    texts = {name_key(label.text) for label in clip.labels}
    return {word for text in texts for word in text.split()} if sentences else texts
