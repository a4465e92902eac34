"""Keys and signatures. Only `check` and `pair` run here, and neither connects to anything."""

import hashlib
import hmac
import json
import stat

import pytest

from lipwire.service.cli import main
from lipwire.service.pairing import Key, read_key


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LIPWIRE_KEYS", str(tmp_path / "keys"))

    def run(verb, *more, host="broker.invalid"):
        config = tmp_path / "cabinet.toml"
        config.write_text(f'name = "cabinet"\nreceive.headset = "lathe"\nmqtt.url = "mqtt://{host}"')
        return main([verb, "--config", str(config), *more]), "".join(capsys.readouterr())

    return run


def test_a_signature_is_the_hmac_of_the_topic_and_the_rest_of_the_message():
    key, payload = Key(b"k" * 32), '{"command":"Jörg"}'
    signed = key.sign("lipwire/a/command", payload)
    due = hmac.new(b"k" * 32, b"lipwire/a/command\0" + payload.encode(), hashlib.sha256).hexdigest()
    assert json.loads(signed) == {"command": "Jörg", "signature": due}
    assert key.problem("lipwire/a/command", signed.encode()) is None
    assert key.problem("lipwire/a/command", payload.encode()) == "not signed"
    assert key.problem("lipwire/b/command", signed.encode())
    assert key.problem("lipwire/a/command", signed.replace("J", "G").encode())
    assert Key.random().problem("lipwire/a/command", signed.encode()) == "signed with another key"
    assert "kkk" not in repr(key)


@pytest.mark.parametrize("host", ["127.0.0.1:1883", "LocalHost", "[::1]"])
def test_a_broker_on_loopback_needs_no_key(run, host):
    assert run("check", host=host)[0] == 0


@pytest.mark.parametrize("host", ["broker.invalid", "192.0.2.1", "127.0.0.1.invalid", "localhost.invalid"])
def test_any_other_broker_needs_one(run, host):
    status, said = run("check", host=host)
    assert (status, "lipwire flash" in said, "lipwire-device pair" in said) == (2, True, True)


def test_pair_makes_a_private_key_once_and_never_shows_it(run, tmp_path):
    file, said = tmp_path / "keys/lathe.key", run("pair")[1]
    key = read_key(file)
    assert (str(file) in said, key.secret.hex() in said) == (True, False)
    assert (stat.S_IMODE(file.stat().st_mode), run("check")[0]) == (0o600, 0)
    run("pair")
    assert read_key(file) == key
    run("pair", "--new")
    assert read_key(file) != key


def test_a_key_from_notepad_works_and_an_exposed_or_cut_one_is_refused(run, tmp_path):
    run("pair")
    text = (file := tmp_path / "keys/lathe.key").read_text().strip()
    file.write_bytes(f"{text.upper()} \r\n".encode("utf-8-sig"))
    assert run("check")[0] == 0
    file.chmod(0o644)
    assert "chmod 600" in run("check")[1]
    file.write_text(text[:-2])
    status, said = run("check", host="127.0.0.1")
    assert (status, "is not a pairing key" in said, text[:20] in said) == (2, True, False)
