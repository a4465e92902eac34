import sys
from pathlib import Path

import pytest

from lipwire import load_model
from lipwire_host import demo

sys.path.append(str(Path(__file__).parent))  # for the rigs that several folders share

SLOW_FOLDERS = ("studio", "hardware")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIPWIRE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LIPWIRE_KEYS", str(tmp_path_factory.mktemp("keys")))
        yield


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    demo.build_demo(folder)
    return folder


@pytest.fixture(scope="session")
def demo_model(demo_folder):
    return demo_folder / demo.MODEL


@pytest.fixture(scope="session")
def demo_take(demo_folder):
    return demo_folder / demo.TAKE


@pytest.fixture(scope="session")
def model(demo_model):
    return load_model(demo_model)
