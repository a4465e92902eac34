"""What a send says, from a stand-in device with a real service and broker."""

import shlex
from pathlib import Path

import pytest
from editing_rig import furnish, rewire, stored
from stand_in import free_port, stand_in

from lipwire.errors import DeviceError
from lipwire.service.config.reading import read_toml
from lipwire.service.config.schema import CommandRule
from lipwire.service.plan import plan_receiver
from lipwire_host.project import sending
from lipwire_host.project.desktop import write_desktop_file
from lipwire_host.project.sending import parts_of, send_project

WELL = {"ready": True, "operational": True, "fault": None, "fps": 29.9, "problems": []}
WELL |= {"broker": True, "sound": True, "microphone": False}


def test_a_broker_that_the_device_cannot_reach_is_no_success(
    project, model, demo_model, demo_take, tmp_path, monkeypatch
):
    monkeypatch.setattr(sending, "SETTLING_SECONDS", 0)
    project.model_path.write_bytes(demo_model.read_bytes())
    project.change(commands=list(model.commands))
    with stand_in(tmp_path, camera=demo_take) as device:
        rewire(project, mode="always", device=device.target, broker=f"mqtt://127.0.0.1:{free_port()}")
        rewire(project, faster={"keys": "ctrl + s", "say": "Saved"})
        with pytest.raises(
            DeviceError, match=r"^Sent, but .* cannot reach the broker at mqtt://127"
        ) as outcome:
            send_project(project, lambda _: None)
        assert device.status()["broker"] is False

    # The headset took the release without the keys, and the command that is shown starts their receiver.
    *program, path = shlex.split(str(outcome.value).rpartition("running: ")[2])
    assert program == ["lipwire-device", "receive", "--config"]
    receiver = plan_receiver(read_toml(Path(path)), project.folder).config
    assert (receiver.receive.headset, receiver.mqtt.url) == ("headset", project.wiring.config().mqtt.url)
    assert receiver.commands == {"faster": CommandRule(keys=["ctrl+s"])}


def test_the_desktops_file_follows_the_wiring_until_its_owner_takes_it_over(project):
    def write():
        return write_desktop_file(project, stored(project), project.wiring.config())

    path = furnish(project).folder / "desktop.toml"
    assert "lipwire-device receive" in write()
    rewire(project, help={"keys": ""})
    assert "Close the receiver" in write() and read_toml(path)["commands"] == {}
    path.write_text(own := path.read_text().partition("\n")[2])
    rewire(project, spare={"keys": "enter"})
    assert "is your own" in write() and path.read_text() == own


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        ({}, ""),
        ({"sound": False, "problems": ["The speaker is silent."]}, "The speaker is silent."),
        ({"ready": False, "fault": "too dark"}, 'It reports "too dark", so no command counts yet. Put'),
        ({"ready": False, "operational": False, "fault": "camera lost"}, 'It reports "camera lost"'),
    ],
)
def test_each_part_is_either_praised_or_complained_of(project, status, complaint):
    working, failing = parts_of(WELL | status, project.wiring.config())
    assert (len(working), len(failing)) == ((2, 1) if complaint else (3, 0))
    assert "".join(failing).startswith(complaint)
