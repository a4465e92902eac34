from dataclasses import replace

import numpy as np
import pytest
from spoilt import with_wrong_scores

from lipwire import load_model
from lipwire.errors import ModelError
from lipwire.frontend import extractor
from lipwire.self_test import check_self_test
from lipwire_host.export import write_model


def changed(model, **parts):
    return replace(model, self_test=replace(model.self_test, **parts))


def test_a_saved_model_passes_exactly_where_it_was_made(model):
    assert check_self_test(model) == 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (with_wrong_scores, "scores differ"),
        (lambda model: changed(model, guess=model.self_test.guess + 1), "another path"),
        (lambda model: changed(model, features=model.self_test.features[:, :-1]), "number of features"),
        (lambda model: replace(model, self_test=None), "no self-test"),
    ],
)
def test_any_difference_in_the_integer_stages_fails(model, spoil, message):
    with pytest.raises(ModelError, match=message):
        check_self_test(spoil(model))


def test_an_image_stage_may_round_differently_but_not_be_off_by_a_pixel(model, monkeypatch):
    crop = extractor.crop_mouths
    monkeypatch.setattr(extractor, "crop_mouths", lambda *given: np.nextafter(crop(*given), np.float32(999)))
    assert check_self_test(model) < 0.1
    monkeypatch.setattr(extractor, "crop_mouths", lambda *given: np.roll(crop(*given), 1, axis=1))
    with pytest.raises(ModelError, match="features are off"):
        check_self_test(model)


@pytest.mark.parametrize("frames", [np.zeros((9, 2, 2), np.int8), np.zeros((9, 32, 32), np.int32)])
def test_frames_that_would_harm_a_kernel_are_refused_on_loading(model, tmp_path, frames):
    write_model(changed(model, frames=frames), tmp_path / "bad")
    with pytest.raises(ModelError, match="self-test has the wrong shape"):
        load_model(tmp_path / "bad")
