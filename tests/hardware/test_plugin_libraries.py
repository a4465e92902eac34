"""A plugin's requirements, with the real pip and a folder of wheels for an index."""

import sys
import zipfile
from pathlib import Path
from unittest.mock import patch

import pytest
from stand_in import meminfo

from lipwire.agent import bundle, layout, releases, transaction, units
from lipwire.errors import DeviceError, SettingError
from lipwire.service.config.reading import validate
from lipwire.service.config.schema import Plugin
from lipwire.service.outputs.output import make_plugin


def write_wheel(folder, version, needs):
    info = f"valve_driver-{version}.dist-info"
    with zipfile.ZipFile(folder / f"valve_driver-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("valve_driver.py", f"def version(): return '{version}'")
        metadata = f"Metadata-Version: 2.1\nName: valve-driver\nVersion: {version}\nRequires-Dist: {needs}\n"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def device(tmp_path, monkeypatch):
    """The agent's disk in `tmp_path`, which is its package index too. No service runs."""
    root = layout.ROOT
    for name, path in list(vars(layout).items()):
        if isinstance(path, Path):
            monkeypatch.setattr(layout, name, tmp_path / path.relative_to(root))
    for folder in (layout.RUNTIME, layout.STATE, layout.ACTIVE.parent, layout.MEMORY.parent):
        folder.mkdir(parents=True)
    monkeypatch.setattr(units, "RESTART", ("true",))
    monkeypatch.setattr(units, "STOP", ("true",))
    monkeypatch.setattr(transaction, "_examine", lambda _, report: report("Checking"))
    monkeypatch.setattr(transaction, "_await_health", lambda _: {"broker": None})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def flash(requirements):
    config = f'model = "m"\nplugins = [{{ factory = "valve_driver:version", requirements = {requirements} }}]'
    said = []
    transaction.flash(bundle.pack({bundle.HEADSET_FILE: config.encode()}), said.append)
    return said


def version_in_use():
    release = releases.at(layout.CURRENT)
    with patch.object(sys, "path", list(sys.path)), patch.dict(sys.modules):
        return make_plugin(release.headset_config().plugins[0], release.folder)


def test_a_rollback_undoes_a_librarys_upgrade(device, tmp_path):
    for version in ("1", "2"):
        write_wheel(tmp_path, version, "numpy")
        flash([f"valve-driver=={version}"])
        assert version_in_use() == version
    assert not list(layout.LIBRARIES.glob("*/numpy"))
    for wheel in tmp_path.glob("*.whl"):
        wheel.unlink()
    transaction.roll_back(print)
    assert version_in_use() == "1"
    flash(["valve-driver==1"])  # with no index
    assert (version_in_use(), len(list(layout.LIBRARIES.iterdir()))) == ("1", 1)


def test_a_plugin_cannot_replace_numpy(device, tmp_path):
    write_wheel(tmp_path, "1", "numpy<1")
    with pytest.raises(DeviceError, match=r"a library that lipwire uses.*Nothing was installed"):
        flash(["valve-driver"])
    assert not [*layout.LIBRARIES.iterdir(), *layout.RELEASES.iterdir()]


@pytest.mark.parametrize(("available_mb", "stops_first"), [(200, True), (1500, False)])
def test_a_small_board_compiles_with_its_service_stopped(device, available_mb, stops_first):
    layout.MEMORY.write_text(meminfo(available_mb))
    said = flash([])
    assert (said.index("Stopping the service") < said.index("Checking")) == stops_first


@pytest.mark.parametrize("text", ["pyserial", " A_b.c [x, y] >= 1.2, <2 ", "a==1.*", "a~=1.0rc1"])
def test_a_requirement_is_a_name_with_versions(text, tmp_path):
    plugin = validate(Plugin, {"factory": "a:B", "requirements": text}, tmp_path)
    assert plugin.requirements == [text.strip()]


@pytest.mark.parametrize(
    "text", ["", "-r x", "a\n-r x", "./a", "a.whl", "requirements.txt", "a @ b", "a=1", "a b"]
)
def test_anything_else_is_kept_from_pip(text, tmp_path):
    with pytest.raises(SettingError, match="requirements must name a library"):
        validate(Plugin, {"factory": "a:B", "requirements": text}, tmp_path)


@pytest.mark.parametrize(
    ("name", "code", "advice"),
    [
        ("p1", "import no_such_driver", r'needs "no_such_driver".*plugins.requirements'),
        ("p2", "def Valve():\n    import no_such_driver", r'needs "no_such_driver"'),
        ("p3", "from json import nothing", "Check the versions"),
        ("p4", "import json; json.nothing", "Correct the plugin's code"),
        ("p5", "class Other: pass", 'Write "module:Class"'),
        ("p6", None, "put the module beside this file"),
    ],
)
def test_the_advice_fits_what_is_missing(tmp_path, monkeypatch, name, code, advice):
    monkeypatch.syspath_prepend(tmp_path)
    if code:
        (tmp_path / f"{name}.py").write_text(code)
    with pytest.raises(SettingError, match=advice):
        make_plugin(Plugin(factory=f"{name}:Valve"), tmp_path)


def test_only_an_output_that_a_stop_would_end_keeps_a_flash_out(device, monkeypatch):
    status = {"pins_on": ["coil 2", "coil 1"], "stoppable": ["coil 1"]}
    monkeypatch.setattr(units, "status", lambda: status)
    with pytest.raises(DeviceError, match="Coil 1 is on"):
        flash([])
    status |= {"pins_on": ["coil 2"], "stoppable": []}
    assert "Making it the current release" in flash([])
