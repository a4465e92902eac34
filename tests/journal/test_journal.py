"""The journal's files, its clock, and `lipwire logs`."""

import errno
import json
import os
import threading
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from journal_rig import entries
from service_rig import until

from lipwire.errors import SettingError
from lipwire.journal import clock, segments, writer
from lipwire.journal.reader import Reader
from lipwire.journal.segments import Appender, as_line
from lipwire.journal.writer import Journal
from lipwire.service.notices import Kind, Notice
from lipwire.service.outputs.console import as_json
from lipwire_host.cli import main
from lipwire_host.remote import receivers
from lipwire_host.remote.log_lines import parse_since
from lipwire_host.remote.logs import joined_entries

STORED = Path(__file__).parents[1] / "fixtures/records-1"
NOON = datetime.fromisoformat("2020-05-01T12:00:00+00:00").timestamp()


def line(event, at, boot="aa", uptime=1.0, **more):
    return as_line({"event": event, "time": clock.iso_time(at), "boot": boot, "uptime": uptime, **more})


def events(state, since=None):
    return [entry["event"] for entry in entries(state, since)]


def test_a_power_cut_at_any_byte_loses_only_the_torn_line(tmp_path):
    lines = [line(name, NOON) for name in ("one", "two")]
    Appender(tmp_path).append(b"".join(lines))
    (segment,) = segments.segments(tmp_path)
    whole = segment.read_bytes()
    for length in range(len(whole)):
        for rest in (b"", b"\0" * 9):  # a file's length may reach the card before its content
            segment.write_bytes(whole[:length] + rest)
            Appender(tmp_path).append(line("three", NOON))
            kept = [json.loads(one)["event"] for one in lines if one in whole[:length] + b"\n" * (not rest)]
            assert events(tmp_path) == [*kept, "three"]


def test_the_journal_is_bounded_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_BYTES", 300)
    monkeypatch.setattr(segments, "KEPT_SEGMENTS", 3)
    reader, followed = Reader(tmp_path, NOON), []
    for number in range(40):
        Appender(tmp_path).append(line(f"e{number}", NOON))
        followed += [entry["event"] for entry in reader.news()]
    assert followed == [f"e{number}" for number in range(40)]
    assert len(segments.segments(tmp_path)) == 3
    assert 8 < len(kept := events(tmp_path)) <= 12
    assert kept == followed[-len(kept) :]


def test_a_full_disk_warns_once_and_the_loss_is_counted(tmp_path, monkeypatch):
    tried, warnings = [], []

    def full(_appender, lines):
        tried.append(lines)
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(Journal(tmp_path, {}, warnings.append)) as journal:
        with monkeypatch.context() as patch:
            patch.setattr(Appender, "append", full)
            for number in (1, 2):
                journal.write("pin", {})
                until(lambda number=number: len(tried) == number)
        journal.write("ready", {})
        until(lambda: "ready" in events(tmp_path))
    assert [(entry["event"], entry.get("count")) for entry in entries(tmp_path)] == [
        ("lost", 2),
        ("ready", None),
    ]
    assert len(warnings) == 1 and "No space left" in warnings[0]


def test_a_card_that_hangs_holds_nobody_up_and_fills_no_memory(tmp_path, monkeypatch):
    hanging, released, append = threading.Event(), threading.Event(), Appender.append
    monkeypatch.setattr(writer, "MAX_WAITING", 10)
    monkeypatch.setattr(Appender, "append", lambda *given: (hanging.set(), released.wait(60), append(*given)))
    with closing(Journal(tmp_path, {}, print)) as journal:
        journal.write("ready", {})
        assert hanging.wait(60)
        for _ in range(25):
            journal.write("pin", {})
        assert events(tmp_path) == []
        released.set()
        until(lambda: len(events(tmp_path)) == 12)
    assert entries(tmp_path)[1]["count"] == 15


def test_a_command_is_flushed_but_talk_waits(tmp_path, monkeypatch):
    flushes = []
    monkeypatch.setattr(os, "fsync", flushes.append)
    monkeypatch.setattr(writer, "SYNC_SECONDS", 0)
    monkeypatch.setattr(writer, "CHATTER_SYNC_SECONDS", 3600)
    with closing(Journal(tmp_path, {}, print)) as journal:
        for count in (1, 2, 3):
            journal.write("utterance", {})
            until(lambda count=count: len(events(tmp_path)) == count)
        assert not flushes
        journal.write("command", {})
        until(lambda: flushes)


def test_a_pi_is_unsure_of_the_time_until_its_clock_is_set(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "BOARD", tmp_path)
    monkeypatch.setattr(clock, "SYNCHRONIZED", tmp_path / "synchronized")
    monkeypatch.setattr(writer, "POLL_SECONDS", 0.01)
    assert json.loads(as_json(Notice(Kind.READY)))["time_unsure"] is True
    with closing(Journal(tmp_path, {}, print)) as journal:
        journal.write("ready", {})
        clock.SYNCHRONIZED.touch()
        until(lambda: events(tmp_path) == ["ready", "clock set"])
    stored = map(json.loads, segments.segments(tmp_path)[0].read_bytes().splitlines()[1:])
    assert [entry.get("time_unsure") for entry in stored] == [True, None]
    printed = json.loads(as_json(Notice(Kind.READY)))
    assert printed.keys() == {"event", "time"}
    assert datetime.fromisoformat(printed["time"]).utcoffset() is not None


def test_unsure_times_are_corrected_where_that_is_possible(tmp_path):
    stale = {"at": NOON - 9e5, "time_unsure": True}
    Appender(tmp_path).append(
        line("never set", boot="aa", uptime=10, **stale)
        + line("never set, later", boot="aa", uptime=510, **stale)
        + line("before", boot="bb", uptime=20, **stale)
        + line("clock set", NOON, boot="bb", uptime=50)
        + line("present", boot=clock.boot_id(), uptime=time.monotonic() - 100, **stale)
    )
    never, _, before, _, present = entries(tmp_path)
    assert never["time_unsure"] and "time_unsure" not in before | present
    assert clock.epoch_seconds(before["time"]) == NOON - 30
    assert clock.epoch_seconds(present["time"]) == pytest.approx(time.time() - 100, abs=30)
    assert events(tmp_path, NOON - 40) == ["before", "clock set", "present"]
    # The first boot may have lasted until the second began.
    assert events(tmp_path, NOON - 60)[0] == "never set, later"
    assert events(tmp_path, NOON - 560)[0] == "never set"


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("14:00", "2027-01-04 14:00"),
        (" 9.05 ", "2027-01-04 09:05"),
        ("23:59:30", "2027-01-03 23:59:30"),
        ("30m", "2027-01-04 14:30"),
        ("2 hours ago", "2027-01-04 13:00"),
        ("Yesterday 9:30", "2027-01-03 09:30"),
        ("today", "2027-01-04"),
        ("2027-01-02T10:00Z", "2027-01-02 10:00+00:00"),
    ],
)
def test_times_are_read_as_people_type_them(text, meant):
    assert parse_since(text, datetime(2027, 1, 4, 15)) == datetime.fromisoformat(meant).timestamp()


@pytest.mark.parametrize("text", ["", "25:00", "14", "soon", "today noon", "9" * 30 + "d"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(SettingError, match="like 14:00"):
        parse_since(text, datetime.now())


def test_logs_joins_a_headset_with_its_receivers_and_follows_both(tmp_path, monkeypatch):
    headset, cabinet = tmp_path / "headset", tmp_path / "cabinet"
    own, its = {"device": "lathe"}, {"device": "cabinet", "headset": "lathe"}
    Appender(headset).append(line("command", NOON, **own) + line("safe", NOON + 2, **own))
    Appender(cabinet).append(line("of another", NOON, headset="drill") + line("pin", NOON + 1, **its))
    monkeypatch.setattr(receivers, "targets_of", {"lathe": [str(cabinet), str(tmp_path / "gone")]}.get)
    monkeypatch.setattr("lipwire_host.remote.logs.HOLD_SECONDS", 3)
    warnings = []
    with closing(joined_entries([str(headset)], None, 10, True, warnings.append)) as joined:
        assert [next(joined)["event"] for _ in range(3)] == ["command", "pin", "safe"]
        Appender(cabinet).append(line("effect", NOON + 4, **its))
        Appender(headset).append(line("cause", NOON + 3, **own))
        assert [next(joined)["event"] for _ in range(2)] == ["cause", "effect"]
    assert len(warnings) == 1 and "gone" in warnings[0]


def test_a_stored_journal_of_format_1_says_why_a_pin_came_on(capsys):
    assert main(["logs", str(STORED), "--since", "2020-01-01"]) == 0
    shown = capsys.readouterr().out
    assert "lathe runs release 1-abc" in shown
    assert '"light on" accepted: evidence ' in shown
    assert '17 on, because of: command "light on"' in shown
    assert main(["logs", str(STORED), "--json", "-n", "2"]) == 0
    assert len([json.loads(one)["time"] for one in capsys.readouterr().out.splitlines()]) == 2


def test_a_newer_journal_is_refused_in_one_line(tmp_path, capsys):
    (tmp_path / "journal").mkdir()
    (tmp_path / "journal/00000001.jsonl").write_text('{"format":2}\n')
    assert main(["logs", str(tmp_path)]) == 2
    assert "newer lipwire" in capsys.readouterr().err
