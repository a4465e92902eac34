"""The same tests on a real Pi, if $LIPWIRE_TARGET names one, and otherwise on the stand-in.

$LIPWIRE_BROKER is a broker's URL as the Pi reaches it, and $LIPWIRE_LOOP, such as 17:5, a wire between two
pins. The Pi's own release is current again afterwards.
"""

import json
import os
from itertools import islice, pairwise
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from stand_in import stand_in, until

from lipwire_host.remote.flash import flash, roll_back
from lipwire_host.remote.health import status
from lipwire_host.remote.preview import preview
from lipwire_host.synthetic import write_take


@pytest.fixture(scope="module")
def bench(tmp_path_factory, resting_mouth):
    if target := os.environ.get("LIPWIRE_TARGET"):
        before = status(target)["releases"][:1]
        yield SimpleNamespace(
            target=target, url=os.environ.get("LIPWIRE_BROKER"), loop=os.environ.get("LIPWIRE_LOOP")
        )
        if before and status(target)["releases"][:1] != before:
            roll_back(target, print)
    else:
        with stand_in(tmp_path_factory.mktemp("device"), resting_mouth) as device:
            yield SimpleNamespace(target=device.target, url=device.broker.url, loop="17:5")


@pytest.fixture(scope="module")
def headset(bench, demo_model, tmp_path_factory):
    lines = [
        'name = "bench"',
        'gate.wake = "listen"',
        "commands.stop.stop = true",
        "camera.max_delay_seconds = 2",
    ]
    if bench.url:
        lines += [f'mqtt.url = "{bench.url}"', "mqtt.ttl_seconds = 5"]
    if bench.loop:
        lines.append(
            f'commands.start.gpio = {{ pin = {bench.loop.split(":")[0]}, action = "on", max_seconds = 9 }}'
        )
    config = tmp_path_factory.mktemp("bench") / "bench.toml"
    config.write_text("\n".join(lines))
    flash(bench.target, demo_model, config, print)
    return bench


@pytest.fixture
def target(headset):
    until(lambda: status(headset.target)["healthy"], 60)
    return headset.target


def test_status_shows_the_flashed_release(target, lipwire, model):
    code, said = lipwire("status", target, "--json")
    found = json.loads(said)
    assert (code, found["service"]["name"], found["active"]) == (0, "bench", found["releases"][0])
    assert found["service"]["commands"] == list(model.commands)
    assert f"release   {found['active']}" in lipwire("status", target)[1]


def test_a_take_comes_out_on_the_broker_and_the_wire(target, headset, lipwire, tmp_path):
    write_take(tmp_path / "take.mp4", ["listen", "start", "stop"], seed=7)
    loop = ["--loop", headset.loop] if headset.loop else []
    code, said = lipwire("hil", target, tmp_path / "take.mp4", "--junit", tmp_path / "hil.xml", *loop)
    assert code == 0, said
    assert "2 right, 0 missed, 0 wrong" in said
    assert not headset.url or "2 sent, 2 received" in said
    assert not headset.loop or "ok       wires    2 edges" in said
    suite = ElementTree.parse(tmp_path / "hil.xml").find("testsuite")
    figures = {one.get("name"): float(one.get("value")) for one in suite.iter("property")}
    assert (suite.get("tests"), suite.get("failures")) == ("6", "0")
    assert min(figures["memory_mb"], figures["cpu_percent"], figures["lag_median_ms"]) > 0


def test_the_doctor_finds_a_working_camera_and_writes_a_report(target, headset, lipwire, tmp_path):
    lipwire("doctor", target, "--report", tmp_path / "report.txt")
    report = (tmp_path / "report.txt").read_text()
    statuses = {line.split()[1]: line.split()[0] for line in report.splitlines()[2:]}
    assert {statuses[check] for check in ("system", "service", "camera", "flicker", "memory")} == {"ok"}
    assert statuses.keys() >= {"focus", "speaker", "cpu", "heat"}
    assert "broke (" not in report
    assert target not in report
    assert statuses["broker"] == ("ok" if headset.url else "skipped")
    assert statuses["pins"] == ("ok" if headset.loop else "skipped")


def test_the_service_pauses_for_a_preview(target):
    with preview(target) as frames:
        assert all(early.seconds < late.seconds for early, late in pairwise(islice(frames, 5)))
        assert status(target)["service"] is None
    assert until(lambda: status(target)["healthy"], 60)
