"""Sends each take to the device in turn."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from lipwire.agent.reports import Observation
from lipwire.agent.wire import MAX_PAYLOAD_BYTES
from lipwire.errors import SettingError
from lipwire.service.plan import check_headset, make_recognizer
from lipwire.service.rehearsal import Script
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.timing import on_picture_clock
from lipwire_host.remote import installed
from lipwire_host.remote.agent import ask
from lipwire_host.remote.hil.checks import Result
from lipwire_host.remote.hil.expect import expect
from lipwire_host.training.data.sentences import in_words_of


def run_hil(
    target: str, paths: Sequence[Path], script: Script, allowed_miss_percent: float = 0
) -> Iterator[Result]:
    takes = [on_picture_clock(take) for take in find_recordings(paths)]
    for take in takes:
        if take.video.stat().st_size > MAX_PAYLOAD_BYTES:
            raise SettingError(
                f"{take.video} is larger than {MAX_PAYLOAD_BYTES >> 20} MB. Cut it into parts."
            )
    content, text = installed.fetch(target)
    model, config = installed.model_from(content), check_headset(tomllib.loads(text), Path())
    script.looped_polarity(config)
    config = script.applied_to(config)
    recognizer = make_recognizer(config, model)
    expectations = [expect(take, config, recognizer, model) for take in in_words_of(model.grammar, takes)]
    if not any(expected.labels or expected.commands for expected in expectations):
        raise SettingError(
            f"No command in these takes would pass the gate of {target}, so they would prove nothing. "
            "Give takes with its commands and its wake word, or add --no-gate."
        )
    for take, expected in zip(takes, expectations, strict=True):
        seen = ask(target, "rehearse", payload=take.video.read_bytes(), script=script.model_dump())
        yield Result(
            take.video, config, expected, Observation.model_validate(seen), script.loops, allowed_miss_percent
        )
