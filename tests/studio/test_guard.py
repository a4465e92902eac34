import socket

import pytest
from stand_in import until

from lipwire_host.cli import main
from lipwire_host.project.phrases import add_command
from lipwire_host.studio.app import create_app
from lipwire_host.studio.workbench import Workbench

OWN = {"Origin": "http://localhost"}


@pytest.fixture
def client(project):
    client = create_app(Workbench(project), "key", 80).test_client()
    client.get("/?key=key")
    return client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (OWN, 303),
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "http://site.example"}, 403),
        (OWN | {"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "site.example", "Origin": "http://site.example"}, 400),
    ],
)
def test_only_its_own_pages_change_the_project(client, project, headers, status):
    assert client.post("/choose/add", data={"name": "go"}, headers=headers).status_code == status
    assert bool(project.commands()) == (status == 303)


@pytest.mark.parametrize("path", ["/fit", "/live/state", "/live/picture.jpg", "/enrol/examples/video/a.mp4"])
def test_nothing_is_shown_without_the_key_or_to_another_site(client, path):
    assert client.application.test_client().get(f"{path}?key=kéy").status_code == 403
    assert client.get(path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_only_examples_are_served(client):
    answer = client.get("/enrol/examples/video/..%2Fproject.toml")
    assert (answer.status_code, b"format = 1" in answer.data) == (400, False)


def test_a_huge_form_is_refused(client):
    assert client.post("/choose/add", data={"name": "x" * 300_000}, headers=OWN).status_code == 413


@pytest.mark.parametrize(
    ("path", "form", "message"),
    [
        ("/enrol/examples/delete-word/a.mp4", {"was_text": "go"}, "There is no example a.mp4"),
        ("/enrol/import", {"path": "file:///a%00", "words": "go", "repeats": "1"}, "No video is named"),
    ],
)
def test_a_refusal_is_shown_to_a_browser_that_names_no_referrer(client, path, form, message):
    assert message in client.post(path, data=form, headers=OWN, follow_redirects=True).text


def test_a_long_outcome_is_told_whole_and_once(client):
    workbench, outcome = client.application.extensions["workbench"], "A file is left out. " * 300
    workbench.start("enrol", "Cutting", lambda _: outcome)
    until(lambda: not workbench.job.running)
    assert [outcome in client.get(path).text for path in ("/choose", "/enrol", "/enrol")] == [0, 1, 0]


def test_a_broken_file_is_named_on_the_page(client, project):
    project.wiring.path.write_text("model = ")
    for answer in (
        client.get("/wire"),
        client.post("/choose/add", data={"name": "go"}, headers=OWN, follow_redirects=True),
    ):
        assert (answer.status_code, "device.toml is not valid TOML" in answer.text) == (400, True)
    assert project.commands() == {}


def test_a_model_that_is_out_of_date_is_not_sent(client, project):
    add_command(project, "go")
    form = {"shown": '{"mode": "wake", "device": ""}', "mode": "always", "device": "pi@127.0.0.1", "send": ""}
    answer = client.post("/wire/save", data=form, headers=OWN, follow_redirects=True)
    assert "missing or out of date" in answer.text


def test_a_port_in_use_gives_one_line(project, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["studio", str(project.folder), "--port", str(taken.getsockname()[1])]) == 2
    assert capsys.readouterr().err.count("\n") == 1
