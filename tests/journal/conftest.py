import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
sys.path += [str(HERE), str(HERE.parent / "service")]

from journal_rig import play  # noqa: E402

from lipwire_host.synthetic import write_take  # noqa: E402


@pytest.fixture(scope="session")
def day(tmp_path_factory):
    video = tmp_path_factory.mktemp("day") / "day.mp4"
    write_take(video, ["listen", "start", "banana", "faster", "light on", "yes", "window", "stop"], seed=4)
    return video


@pytest.fixture(scope="session")
def recorded(tmp_path_factory, demo_model, day):
    """The state folder of a headset that has seen `day` with its recorder on."""
    state = tmp_path_factory.mktemp("recorded")
    play(state, demo_model, day, on=True)
    return state
