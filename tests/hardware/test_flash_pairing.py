"""Flashing keeps a headset and its receivers on one key. A receiver stands for both: it starts quickly."""

import pytest
from stand_in import stand_in

from lipwire.agent import bundle
from lipwire.errors import DeviceError
from lipwire.service.pairing import Key, read_key, write_key
from lipwire_host.remote.flash import flash, roll_back
from lipwire_host.remote.release import draft_release

RECEIVER = 'name = "{}"\nreceive.headset = "Jörg\'s lathe"\nmqtt.url = "{}"\n'


def test_the_key_outlasts_a_second_computer_a_failed_flash_and_a_rollback(tmp_path, monkeypatch, lipwire):
    config, said = tmp_path / "project/cabinet.toml", []
    config.parent.mkdir()
    with stand_in(tmp_path, camera=None) as device:

        def flash_from(computer, name, more=""):
            monkeypatch.setenv("LIPWIRE_KEYS", str(tmp_path / computer))
            config.write_text(RECEIVER.format(name, device.broker.url) + more, "utf-8")
            flash(device.target, None, config, said.append)
            return read_key(*(tmp_path / computer).glob("*.key"))

        def key_in_use():
            (release,) = (device.root / "var/lib/lipwire/current").glob("pairing-keys/*")
            return read_key(release)

        first = flash_from("desk", "one")
        assert first == key_in_use() == flash_from("laptop", "one")
        assert "Nothing has changed" in said

        (file,), second = (tmp_path / "desk").glob("*.key"), Key.random()
        write_key(file, second)
        with pytest.raises(DeviceError, match="stays"):
            flash_from("desk", "two", 'mqtt.username = "u"\nmqtt.password_file = "/absent"')
        assert key_in_use() == first
        assert flash_from("desk", "two") == second == key_in_use()
        assert any("key was replaced" in line for line in said)
        roll_back(device.target, said.append)
        assert key_in_use() == second

        shown = "".join([*said, lipwire("status", device.target, "--json")[1]])
        assert not any(
            key.secret.hex() in shown + (device.root / "journal").read_text() for key in (first, second)
        )
    assert list(config.parent.iterdir()) == [config]


def test_a_headset_and_its_receiver_get_the_same_key_and_another_headset_does_not(tmp_path, demo_model):
    def key_of(model, text):
        (tmp_path / "a.toml").write_text(text, "utf-8")
        return bundle.unpack(draft_release(model, tmp_path / "a.toml").packed(print))[bundle.KEY_FILE]

    headset = 'name = "{}"\ngate.mode = "always"\nmqtt.url = "mqtt://127.0.0.1"'
    receivers = key_of(None, RECEIVER.format("cabinet", "mqtt://127.0.0.1"))
    assert key_of(demo_model, headset.format("Jörg's lathe")) == receivers
    assert key_of(demo_model, headset.format("mill")) != receivers
