"""What may go into a bug report. The whole command runs in test_in_the_loop.py."""

import errno

import pytest

from lipwire.agent.__main__ import _explain
from lipwire.agent.doctor.redaction import private_words, redact
from lipwire.agent.doctor.run import _findings_of
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import HeadsetConfig
from lipwire_host.remote import health
from lipwire_host.remote.agent import CutOffError


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("No broker at mqtts://plant.example:8883 (refused).", "No broker at [hidden] (refused)."),
        ("the camera at cam.example: hunter2 refused", "the camera at [hidden]: [hidden] refused"),
        (
            "Let anna write lipwire/Anna's voice/#, pa$$word",
            "Let [hidden] write lipwire/[hidden]/#, [hidden]",
        ),
        ('plugins.factory: "a:B" failed (KeyError: 7f3a). Check.', 'plugins.factory: "a:B" failed [hidden]'),
        ("keys/Anna%27s%20voice.key is not a pairing key", "keys/[hidden] is not a pairing key"),
        ("t0ken at ('10.0.0.7', 502); lgpio 0.2.2.0", "[hidden] at ('[hidden]', 502); lgpio 0.2.2.0"),
    ],
)
def test_names_addresses_and_passwords_are_hidden(tmp_path, text, public):
    (tmp_path / "password").write_text("pa$$word\n")
    settings = {
        "name": "Anna's voice",
        "model": "m",
        "camera": {"source": "http://admin:hunter2@cam.example/"},
        "mqtt": {"url": "mqtts://plant.example:8883", "username": "anna", "password_file": "password"},
        "plugins": [{"factory": "a:B", "options": {"login": {"keys": ["t0ken"]}}}],
    }
    assert redact(text, private_words(validate(HeadsetConfig, settings, tmp_path))) == public


def test_a_check_that_breaks_is_a_finding():
    (finding,) = _findings_of("camera", lambda: {}["SensorTimestamp"])
    assert (finding.status, "KeyError: 'SensorTimestamp'" in finding.detail) == ("FAILED", True)


def test_a_device_that_crashes_still_leaves_a_report(monkeypatch, lipwire, tmp_path):
    def replies(*_):
        yield {"finding": {"check": "system", "status": "ok", "detail": "secret"}, "public": "Pi 5"}, b""
        raise CutOffError("pi@anna: The agent ended early (Segmentation fault).")

    monkeypatch.setattr(health, "replies", replies)
    assert lipwire("doctor", "pi@anna", "--report", tmp_path / "report.txt")[0] == 2
    lines = (tmp_path / "report.txt").read_text().splitlines()
    assert lines[2:] == ["ok       system   Pi 5", "The checks ended early, after the last line above."]


def test_only_a_storage_error_blames_the_card():
    assert "replace its card" in _explain(OSError(errno.ENOSPC, "No space left on device"))
    assert "card" not in _explain(OSError(errno.ENOMEM, "Cannot allocate memory"))
