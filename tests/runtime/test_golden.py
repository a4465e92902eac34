"""Golden vectors: each stage still gives what release 0.1 gave for the stored models of format 1.

`raw` and `evidence` are of every 8th frame; `features` and `novelty` are of all.
`phrases` has a row for each frame that offered one: the tick, start, end, evidence and confidence.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from lipwire import load_model, read_frames
from lipwire.audio.pipeline import AudioFrontEnd, SoundCollector
from lipwire.decoding.acceptance import confidence
from lipwire.decoding.spotter import Spotter
from lipwire.frontend.extractor import DeviceExtractor, FeatureSetup
from lipwire.frontend.face_view import view_of
from lipwire.frontend.pipeline import FrontEnd
from lipwire.frontend.resample import all_pictures
from lipwire.model.manifest import Manifest
from lipwire.model.migration import FRONT_ENDS, from_format_1
from lipwire.model.settings import AcceptanceSettings, FrontEndSettings
from lipwire.scoring.fusion import new_scorer

STORED = Path(__file__).parents[1] / "fixtures" / "format-1"


class Case:
    def __init__(self, name):
        self.model, self.golden = (
            load_model(STORED / name / "commands.lipwire"),
            np.load(STORED / name / "golden.npz"),
        )
        self.sound = SoundCollector()
        frames = self.sound.noting(read_frames(STORED / name / "take.mp4", self.model.hears))
        self.pictures = all_pictures(frames, view_of(self.model), 30, 60)

    def phrases(self, model):
        """These clean words meet no limit, so margins are cut, evidence is made uneven and novelty rises."""
        spotter, scores = Spotter(model), new_scorer(model).score(self.golden["features"])
        found = [
            spotter.step(costs // 6, evidence - 40 * (tick % 23), tick % 150)
            for tick, (costs, evidence) in enumerate(zip(*scores, strict=True))
        ]
        return [[tick, h.start, h.end, h.evidence, confidence(model, h)] for tick, h in enumerate(found) if h]


@pytest.fixture(scope="module")
def cases():
    return [Case("commands"), Case("sentences")]


def test_the_image_and_sound_stages_agree_within_rounding(cases):
    for case in cases:
        raw = DeviceExtractor(FeatureSetup.of(case.model)).extract(case.pictures).raw
        assert abs(raw[::8] - case.golden["raw"]).mean() < 0.5
        seen = FrontEnd(case.model).push(case.pictures)
        if case.model.hears:
            seen = AudioFrontEnd(case.model).whole_clip(seen, case.sound.sounds, 0)
        assert abs(seen.features.astype(int) - case.golden["features"]).mean() < 0.05
        assert abs(seen.novelty - case.golden["novelty"]).max() <= 1


def test_evidence_and_confidence_agree_exactly(cases):
    for case in cases:
        evidence = new_scorer(case.model).score(case.golden["features"]).evidence
        assert (evidence[::8] == case.golden["evidence"]).all()
        assert np.array(case.phrases(case.model)) == pytest.approx(case.golden["phrases"], abs=1e-9)


@pytest.mark.parametrize("name", AcceptanceSettings.model_fields)
def test_each_setting_of_acceptance_is_read_from_the_model(cases, name):
    def changed(model):
        settings = model.manifest.acceptance
        return model.amended(
            acceptance=settings.model_copy(update={name: getattr(settings, name) // 4 or 0.1})
        )

    assert any(case.phrases(changed(case.model)) != case.phrases(case.model) for case in cases)


@pytest.mark.parametrize("method", FRONT_ENDS)
def test_format_1_takes_no_setting_from_todays_defaults(method):
    with zipfile.ZipFile(STORED / "sentences" / "commands.lipwire") as archive:
        manifest = Manifest.model_validate(
            from_format_1(json.loads(archive.read("manifest.json")) | {"method": method})
        )
    for settings in (manifest.front_end, manifest.scoring, manifest.acceptance, manifest.hearing):
        assert settings.model_dump(exclude_unset=True) == settings.model_dump()


@pytest.mark.parametrize(
    "values",
    [
        {"streams": []},
        {"streams": [{"kind": "hog"}, {"kind": "hog"}]},
        {"streams": [{"kind": "hog", "cells": (16, 16)}]},
        {"streams": [{"kind": "flow"}]},
        {"tracker": None},
        {"tracker": {"search_every_frames": 0}},
        {"crop": {"pixel": float("nan")}},
        {"adaptation": {"mean_seconds": 0}},
    ],
)
def test_a_front_end_that_cannot_run_is_refused(values):
    with pytest.raises(ValidationError):
        FrontEndSettings(**values)
