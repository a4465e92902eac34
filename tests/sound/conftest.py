import sys
from functools import cache
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))

from voice_rig import WORDS, dubbed, voice

from lipwire import load_model
from lipwire.model.manifest import Audio
from lipwire_host import synthetic
from lipwire_host.export import save_model
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import write_labels
from lipwire_host.training.audio import fit
from lipwire_host.training.cache import Cache, default_folder
from lipwire_host.training.recipe import Recipe
from lipwire_host.training.train import train


@pytest.fixture(scope="session")
def takes(tmp_path_factory):
    """Three takes aloud, and one mouthed in silence."""
    folder = tmp_path_factory.mktemp("takes")
    for seed in range(4):
        frames, labels = synthetic.talk(WORDS, seed)
        synthetic.write_video(folder / f"{seed}.mp4", dubbed(frames, voice(WORDS, seed)) if seed else frames)
        (folder / f"{seed}.txt").write_text(write_labels(labels), "utf-8")
    return folder


@pytest.fixture(scope="session")
def model_file(takes, tmp_path_factory):
    @cache
    def trained(mode):
        recipe = Recipe(audio=Audio(mode), folds=2, augmented_frames=6000, network_steps=150)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fit, "NETWORK_STEPS", 150)
            model = train(find_recordings([takes]), recipe, Cache(default_folder())).model
        save_model(model, path := tmp_path_factory.mktemp(mode) / "voice.lipwire")
        return path

    return trained


@pytest.fixture(params=["multistream", "coupled"])
def fused(request, model_file):
    return load_model(model_file(request.param))
