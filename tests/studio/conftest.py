import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

HERE = Path(__file__).parent
sys.path += [str(HERE), str(HERE.parent / "hardware")]

from studio_rig import PATIENCE_SECONDS, QUICK_RECIPE, Puppet, launch_chromium  # noqa: E402

from lipwire_host.enrolment import cameras  # noqa: E402
from lipwire_host.project import report  # noqa: E402
from lipwire_host.project.folder import Project  # noqa: E402
from lipwire_host.synthetic import write_take  # noqa: E402

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture
def project(tmp_path):
    return Project.open(tmp_path / "workshop")


@pytest.fixture(scope="session")
def enrolled_folder(tmp_path_factory):
    project = Project.open(tmp_path_factory.mktemp("enrolled"))
    project.change(commands=["listen", "stop", "move up"], mouth={"x": 0.5, "y": 0.46, "width": 0.55})
    project.examples.folder.mkdir()
    for seed, decoy in enumerate(["good day", "well then", "how were", "you keep", "that was"]):
        words = ["listen", "stop", "move up", decoy]
        write_take(project.examples.folder / f"take{seed}.mp4", words, seed, decoys=[decoy])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "Recipe", QUICK_RECIPE)
        report.train_project(project)
    return project.folder


@pytest.fixture
def enrolled(enrolled_folder, tmp_path, monkeypatch):
    """A trained project with five takes of three commands and a decoy. It trains quickly."""
    monkeypatch.setattr(report, "Recipe", QUICK_RECIPE)
    return Project.open(shutil.copytree(enrolled_folder, tmp_path / "enrolled"))


@pytest.fixture
def puppet(monkeypatch):
    """It sits before every camera of this computer."""
    made = Puppet()
    monkeypatch.setattr(cameras, "choose_source", lambda *_: made.frames)
    return made


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser, enrolled_folder):
    """Training that folder has compiled the kernels, so that no page waits for the compiler."""
    with browser.new_context(viewport={"width": 1280, "height": 760}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page, faults, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: hosts.update(re.findall(r"^\w+://([^:/]+)", request.url)))
        yield page
    assert (faults, hosts) == ([], {"127.0.0.1"})
