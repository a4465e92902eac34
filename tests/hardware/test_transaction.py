import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lipwire.agent import releases, transaction, units, vitals
from lipwire.errors import DeviceError


@pytest.mark.parametrize("how", ["killed", "disk full"])
def test_a_flash_interrupted_at_any_call_leaves_a_whole_release_running(tmp_path, how):
    command = [sys.executable, Path(__file__).with_name("interrupt_each_call.py"), how]
    survivors = subprocess.check_output(
        command, env=os.environ | {"LIPWIRE_ROOT": str(tmp_path)}, text=True
    ).split()
    assert survivors.count("old") > 20
    assert survivors.count("new") > 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"healthy": False, "fault": "camera lost"}, "camera lost"),
        (lambda: {"broker": False}, "cannot reach its broker"),
        (lambda: {"pid": time.monotonic_ns()}, "keeps stopping"),
    ],
)
def test_a_release_must_stay_healthy(monkeypatch, change, message):
    well = {"healthy": True, "broker": True, "pid": 1}
    monkeypatch.setattr(transaction, "TRIAL_TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(transaction, "HEALTHY_SECONDS", 0.05)
    monkeypatch.setattr(units, "last_error", str)
    monkeypatch.setattr(units, "status", lambda: well | {"monotonic": time.monotonic()} | change())
    with pytest.raises(DeviceError, match=message):
        transaction._await_health(needs_broker=True)


def test_a_plugin_whose_import_never_ends_fails_the_check(tmp_path, monkeypatch):
    (tmp_path / "runtime").mkdir()
    (tmp_path / "runtime/python").write_text("#!/bin/sh\nexec sleep 600")
    (tmp_path / "runtime/python").chmod(0o755)
    monkeypatch.setattr(transaction, "EXAMINE_SECONDS", 0.1)
    with pytest.raises(DeviceError, match="did not finish"):
        transaction._examine(releases.Release(tmp_path), print)


def test_a_pin_that_is_on_at_a_receiver_counts(monkeypatch):
    monkeypatch.setattr(units, "status", lambda: {"pins_on": [], "receivers": {"cabinet": [27]}})
    with pytest.raises(DeviceError, match="Pin 27 of cabinet is on"):
        units.refuse_while_on()


@pytest.mark.parametrize(
    ("answer", "low"),
    [("throttled=0x0", False), ("throttled=0x50000", True), ("throttled=0x80008", False), ("?", None)],
)
def test_low_voltage_is_read_from_the_firmware(tmp_path, monkeypatch, answer, low):
    (tmp_path / "vcgencmd").write_text(f"#!/bin/sh\necho '{answer}'")
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert vitals.had_low_voltage() is low
