"""Choose, Wire and Changes in real Chromium: 400 px wide, by keyboard, with axe-core."""

import pytest
from editing_rig import BY_HAND, files, furnish, stored, take
from playwright.sync_api import expect
from studio_rig import KEY, audit, press, serving


@pytest.fixture
def visit(page, project):
    page.set_viewport_size({"width": 400, "height": 700})
    with serving(furnish(project)) as address:
        page.request.get(f"{address}/?key={KEY}", max_redirects=0)
        yield lambda path: page.goto(address + path)


def expect_notice(page, text):
    expect(page.locator("[data-notice]").filter(has_text=text)).to_be_in_viewport()


def expect_refused(page, field, typed, message):
    expect_notice(page, message)
    expect(field).to_have_value(typed)
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(field).to_be_focused()
    expect(field).to_be_in_viewport()


def open_phrase(page, name):
    phrase = page.locator("details").filter(has=page.locator(".name").get_by_text(name, exact=True))
    phrase.locator("summary").press("Enter")
    return phrase


def test_phrases_are_renamed_given_roles_removed_and_brought_back(page, project, visit):
    take(project, "go")
    visit("/choose")
    phrase = open_phrase(page, "go")
    phrase.get_by_label("New name").fill("HALT")
    page.keyboard.press("Enter")
    expect_refused(page, phrase.get_by_label("New name"), "HALT", "is in the list already")
    page.reload()
    expect_refused(page, phrase.get_by_label("New name"), "HALT", "is in the list already")
    audit(page, "choose-refused")
    phrase.get_by_label("New name").fill("run")
    page.keyboard.press("Enter")
    expect_notice(page, 'Renamed "go" to "run"')
    assert (len(project.commands()["run"]), stored(project)["commands"]["run"]["gpio"]["pin"]) == (1, 17)

    open_phrase(page, "listen")
    press(page, "Remove listen")
    expect_notice(page, "with its purpose as wake phrase")
    expect(page.get_by_text("There is no wake phrase yet")).to_be_in_viewport()
    page.get_by_label("Phrase", exact=True).fill("lamp on")
    page.keyboard.press("Enter")
    expect_notice(page, 'Added "lamp on".')
    expect(page.get_by_label("Phrase", exact=True)).to_be_focused()
    assert project.wiring.config().gate.wake is None
    open_phrase(page, "spare").get_by_label("Serves as").select_option("stop")
    press(page, "Set the purpose of spare")
    expect_notice(page, '"spare" is now a stop phrase')
    press(page, "Undo")
    expect_notice(page, "Undone")
    assert "spare" not in stored(project)["commands"]

    page.get_by_role("link", name="Changes").press("Enter")
    page.get_by_role("listitem").filter(has_text='Removed "listen"').get_by_role("button").press("Enter")
    expect_notice(page, 'Undone: Removed "listen"')
    audit(page, "changes")
    assert project.wiring.config().gate.wake == "listen"


def test_a_form_is_sent_once_and_its_address_leads_to_its_page(page, project, visit):
    visit("/choose/add")
    expect(page.get_by_label("Phrase", exact=True)).to_be_focused()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.keyboard.type("lamp on")
    page.get_by_role("button", name="Add").dblclick()
    expect_notice(page, 'Added "lamp on"')
    # On a fast computer the second click lands on the next page.
    undo = page.get_by_role("button", name="Undo")
    undo.dispatch_event("click", {"detail": 2})
    page.get_by_role("link", name="Changes").press("Enter")
    expect(page.get_by_role("heading", name="Changes")).to_be_visible()
    assert (len(sent), "lamp on" in project.commands()) == (1, True)


def test_a_grammar_that_was_left_is_offered_again_and_its_rows_are_shown(page, project, visit):
    project.grammar_path.write_text(grammar := "public <a> = (pump | fan) {device} on | listen;\n")
    project.wiring.path.write_text('model = "m"\ngate.wake = "listen"\ncommands.fans.slots.device = "fan"\n')
    visit("/choose")
    press(page, "Go back to a list of phrases")
    expect_notice(page, "Left the grammar")
    audit(page, "choose-earlier-grammar")
    visit("/wire")
    page.get_by_label("Address").press("Enter")
    remove = page.get_by_role("group", name="fans").get_by_label("Remove this row")
    expect_refused(page, remove, "on", "it is for a grammar, and none is in use")
    audit(page, "wire-stray")
    visit("/choose")
    page.get_by_role("button", name="Use again").press("Enter")
    expect_notice(page, "Saved the grammar")
    assert (project.grammar_text(), list(stored(project)["commands"])) == (grammar, ["fans"])


def test_wire_keeps_a_gate_and_a_coil_that_were_written_by_hand(page, project, visit):
    gate = 'gate.mode = "either"\ngate.button.pin = 24\nmodbus.url = "tcp://127.0.0.1:502"\ngate.wake'
    coil = '[commands.spare]\nconfirm = "yes"\ncoil = { address = 1, action = "on", max_seconds = 30 }\n'
    project.wiring.path.write_text(by_hand := BY_HAND.replace("gate.wake", gate) + coil)
    visit("/wire")
    row = page.get_by_role("group", name="spare")
    expect(row).to_contain_text("Also set in device.toml: coil")
    row.get_by_label("Say aloud").fill("Done")
    page.keyboard.press("Enter")
    expect_notice(page, "Saved the wiring")
    assert project.wiring.path.read_text() == by_hand + 'say = "Done"\n'


def test_wire_keeps_hand_edits_and_typed_text_and_asks_about_a_clash(page, project, visit):
    before = files(project)
    visit("/wire")
    page.get_by_label("Address").press("Enter")
    expect_notice(page, "Nothing has changed")
    assert files(project) == before

    by_hand = BY_HAND.replace("0x11", "27") + "\n[commands.spare]\nstop = true  # new\n"
    project.wiring.path.write_text(by_hand)
    row = page.get_by_role("group", name="go", exact=True)
    pin, seconds = row.get_by_label("Pin", exact=True), row.get_by_label("Seconds")
    pin.fill("18")
    seconds.fill("1,800")
    page.keyboard.press("Enter")
    expect_refused(page, pin, "18", 'changed to "27" elsewhere')
    page.keyboard.press("Enter")
    expect_refused(page, seconds, "1,800", "could be 1800 or 1.8")
    audit(page, "wire-refused-narrow")
    seconds.fill("1.8")
    page.keyboard.press("Enter")
    expect_notice(page, "Saved the wiring")
    assert project.wiring.path.read_text() == by_hand.replace("27", "18").replace("1.234_567_8", "1.8")
    press(page, "Undo")
    expect_notice(page, "Undone")
    assert project.wiring.path.read_text() == by_hand

    page.get_by_label("Address").fill("pi@127.0.0.1")
    press(page, "Save and send")
    expect_notice(page, "Nothing is sent: the model is missing")
