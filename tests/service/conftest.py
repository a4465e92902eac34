import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

sys.path.append(str(Path(__file__).parent))

from plc_rig import PlcProcess
from service_rig import Broker, HeadsetRig, ReceiverRig, RecordingPin, Relay

ALSA_TO_FILE = 'pcm.!default {{ type file; slave.pcm {{ type null }}; file "|cat >>{}"; format "raw" }}\n'


@pytest.fixture(scope="session", autouse=True)
def loudspeaker(tmp_path_factory):
    """The file that takes all sound."""
    folder = tmp_path_factory.mktemp("alsa")
    (folder / "asound.conf").write_text(ALSA_TO_FILE.format(folder / "out.raw"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "ALSA_CONFIG_PATH", str(folder / "asound.conf"))
        yield folder / "out.raw"


@pytest.fixture
def pins():
    Device.pin_factory = MockFactory(pin_class=RecordingPin)
    yield Device.pin_factory
    Device.pin_factory = None


@pytest.fixture
def stack():
    with ExitStack() as exits:
        yield exits


@pytest.fixture
def broker(tmp_path, stack):
    return stack.enter_context(Broker(tmp_path))


@pytest.fixture
def relay(broker, stack):
    return stack.enter_context(Relay(broker.port))


@pytest.fixture
def headset(pins, tmp_path, stack):
    return lambda toml, **more: stack.enter_context(HeadsetRig(toml, tmp_path, **more))


@pytest.fixture
def receiver(pins, tmp_path, stack):
    return lambda toml: stack.enter_context(ReceiverRig(toml, tmp_path))


@pytest.fixture(scope="session")
def plc_process(tmp_path_factory):
    with PlcProcess(tmp_path_factory.mktemp("plc")) as process:
        yield process


@pytest.fixture
def plc(plc_process):
    plc_process.wipe()
    return plc_process
