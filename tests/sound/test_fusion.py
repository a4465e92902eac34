"""Models that hear, from training to the device's refusals."""

import json
from dataclasses import replace

import numpy as np
import pytest
from voice_rig import WORDS, dubbed, fired, names, speak, voice

from lipwire import ClipRecognizer, Recognizer, load_model
from lipwire.errors import ModelError
from lipwire.model.manifest import Audio
from lipwire.model.settings import FusionSettings
from lipwire.model.tables import WHOLE_WEIGHT
from lipwire.scoring.fusion import new_scorer
from lipwire.self_test import check_self_test
from lipwire.service.plan import plan_headset
from lipwire_host import synthetic
from lipwire_host.cli import main
from lipwire_host.export import write_model
from lipwire_host.recordings.find import find_recordings
from lipwire_host.remote.release import build_release
from lipwire_host.replay import Replay
from lipwire_host.training.audio import corpus, fit
from lipwire_host.training.recipe import recipe_for
from lipwire_host.training.train import train


@pytest.fixture(scope="module")
def mouthed():
    return synthetic.talk(WORDS, 11)[0]


@pytest.fixture(scope="module")
def spoken(mouthed):
    return dubbed(mouthed, voice(WORDS, 11, noise=500))


@pytest.mark.parametrize("mode", list(Audio))
def test_every_mode_follows_a_noisy_stream_and_names_a_clip(mode, model_file, spoken):
    model = load_model(model_file(mode.value))
    assert names(model, spoken, sensitivity=0.9) == WORDS
    assert ClipRecognizer(model).recognize(speak(["lift"], 12, noise=500)).command == "lift"


def test_the_voice_makes_a_command_surer(fused, mouthed, spoken):
    for alone, both in zip(fired(fused, mouthed), fired(fused, spoken), strict=True):
        assert both.confidence > alone.confidence


def test_silence_and_a_lost_microphone_fall_back_to_the_lips(fused, mouthed, spoken):
    alone, half = fired(fused, mouthed), len(mouthed) // 2
    assert [command.command for command in alone] == WORDS
    assert fired(fused, dubbed(mouthed, voice([""] * 12, 3, noise=500))) == alone
    assert names(fused, spoken[:half] + mouthed[half:]) == WORDS
    assert names(fused, mouthed[:half] + spoken[half:]) == WORDS


def test_a_voice_with_the_lips_still_fires_nothing(fused, model_file):
    frames = dubbed(synthetic.talk([""] * 9, 13)[0], voice(WORDS, 11))
    assert names(load_model(model_file("only")), frames, sensitivity=0.9)
    assert names(fused, frames, sensitivity=0.99, stop_commands=WORDS) == []


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_bystander_does_not_change_a_mouthed_command(fused, mouthed, turn):
    commands, alone = (
        fired(fused, dubbed(mouthed, voice(WORDS[turn:] + WORDS[:turn], 11))),
        fired(fused, mouthed),
    )
    for command in commands:
        assert command.command == min(alone, key=lambda own: abs(own.end - command.end)).command
    assert len(commands) >= len(WORDS) - 1


def test_a_fixed_weight_mixes_the_costs_whatever_they_are(model_file):
    model = load_model(model_file("multistream"))
    hearing = model.manifest.hearing.model_copy(update={"fixed_weight": 0.75})
    scorer = new_scorer(replace(model, manifest=model.manifest.model_copy(update={"hearing": hearing})))
    features = model.self_test.features.copy()
    costs = []
    for weight in (0, WHOLE_WEIGHT, 3 * WHOLE_WEIGHT // 4):
        features[:, -1] = weight
        costs.append(scorer.score(features).costs)
    assert (costs[1].min(1) == 0).all()
    assert costs[1].max() > FusionSettings().most_cost
    np.testing.assert_allclose(costs[2], 0.25 * costs[0] + 0.75 * costs[1], atol=1)


def test_later_sound_changes_nothing_earlier(fused, spoken):
    first = fired(fused, spoken)[0]
    assert fired(fused, [frame for frame in spoken if frame.seconds <= first.emitted]) == [first]


def test_a_model_without_sound_reads_none(model, takes, monkeypatch):
    monkeypatch.setattr("lipwire.soundtrack.read_sound", None)
    list(replay := Replay(Recognizer(model), takes / "1.mp4"))
    assert replay.seconds > 5


def test_the_command_line_hears_a_file(model_file, takes, capsys):
    model = str(model_file("only"))
    main(["replay", model, str(takes / "1.mp4"), str(takes / "0.mp4"), "--json", "--sensitivity", "0.9"])
    printed = capsys.readouterr()
    assert [json.loads(line)["command"] for line in printed.out.splitlines()] == WORDS
    assert printed.err == f"{takes / '0.mp4'}: it has no sound for the model to hear\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--audio coupled", "has no sound"),
        ("--audio-weight 0.7", "weighs two streams"),
        ("--audio late --audio-weight nan", "out of range"),
        ("--audio early --method flow-pca", "no frames to join"),
    ],
)
def test_training_that_cannot_hear_is_refused(options, cause, takes, tmp_path, capsys):
    assert main(["train", str(takes / "0.mp4"), "-o", str(tmp_path / "m"), *options.split()]) == 2
    assert cause in capsys.readouterr().err


def test_the_published_method_hears_a_corpus_that_is_large_enough_without_copies(takes, monkeypatch):
    monkeypatch.setattr(corpus, "WANTED_FRAMES", 100)
    monkeypatch.setattr(fit, "NETWORK_STEPS", 20)
    recipe = recipe_for("stt-zernike", audio=Audio.MULTISTREAM, change_thresholds=(8,))
    assert train(find_recordings([takes / "1.mp4"]), recipe).model.hears


def test_a_command_that_nobody_says_aloud_is_named(tmp_path, capsys):
    for word, said in (("lift", ["lift"]), ("open", ["", ""])):
        (tmp_path / word).mkdir()
        synthetic.write_video(tmp_path / word / "a.mp4", dubbed(synthetic.talk([word])[0], voice(said, 0)))
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "m"), "--audio", "multistream"]) == 2
    assert 'No voice says "open"' in capsys.readouterr().err


@pytest.mark.parametrize("mode", ["only", "early", "late"])
def test_the_device_refuses_the_other_modes(mode, model_file, tmp_path):
    (tmp_path / "a.toml").write_text('gate.mode = "always"\n')
    with pytest.raises(Exception, match=f"--audio {mode} stays on the host: "):
        build_release(model_file(mode), tmp_path / "a.toml")
    with pytest.raises(Exception, match=f"--audio {mode} stays on the host: "):
        plan_headset({"model": str(model_file(mode)), "gate": {"mode": "always"}}, tmp_path)


def with_audio(model, **changes):
    return replace(model, tables=replace(model.tables, hearing=replace(model.tables.hearing, **changes)))


def test_the_self_test_covers_the_sound(fused):
    hearing = fused.tables.hearing
    assert check_self_test(fused) == 0
    gaussians = replace(hearing.fusion.gaussians, means=np.roll(hearing.fusion.gaussians.means, 1, axis=0))
    with pytest.raises(ModelError, match="scores differ"):
        check_self_test(with_audio(fused, fusion=replace(hearing.fusion, gaussians=gaussians)))
    with pytest.raises(ModelError, match="features are off"):
        check_self_test(
            with_audio(fused, projection=replace(hearing.projection, bias=-hearing.projection.bias))
        )


def test_sound_tables_that_do_not_fit_are_refused(fused, tmp_path):
    fusion = fused.tables.hearing.fusion
    for spoilt in (None, replace(fusion, pairs=fusion.pairs + 1), replace(fusion, pairs=fusion.pairs[1:])):
        write_model(with_audio(fused, fusion=spoilt), tmp_path / "bad")
        with pytest.raises(ModelError, match="does not fit"):
            load_model(tmp_path / "bad")
