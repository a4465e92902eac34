"""The studio in real Chromium, by keyboard, with axe-core on every state."""

import subprocess
import sys
from collections import Counter
from functools import partial

import pytest
from playwright.sync_api import expect
from stand_in import stand_in, until
from studio_rig import KEY, PATIENCE_SECONDS, QUICK_RECIPE, audit, film, follow_prompts, press, serving

from lipwire_host.enrolment import course, prompts
from lipwire_host.project import report

LIPWIRE = [sys.executable, "-c", "import lipwire_host.cli as cli; cli.main()"]


def test_from_an_empty_folder_to_a_device_that_fires(page, project, puppet, tmp_path, monkeypatch):
    monkeypatch.setattr(prompts, "TALK_PROMPTS", prompts.TALK_PROMPTS[-2:])
    monkeypatch.setattr(report, "Recipe", QUICK_RECIPE)
    scene = film(tmp_path / "scene.mp4", ["listen", "move up"])
    with stand_in(tmp_path, camera=scene, set_up=False) as device, serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        audit(page, "use")
        press(page, "Set up a machine")
        page.get_by_label("Address").fill(device.target)
        page.get_by_text("A new Pi").click()
        page.get_by_label("Install lipwire").check()
        press(page, "Connect to the headset")
        expect(page.get_by_text(f"{device.target} is set up.")).to_be_visible()
        expect(page.get_by_text("Light: good")).to_be_visible()
        press(page, "Find my mouth")
        expect(page.get_by_text("The oval has moved")).to_be_visible()
        expect(page.get_by_text("Framing: good")).to_be_visible()
        audit(page, "fit")
        x, y, width = project.settings().placed_mouth
        assert (x, y) == pytest.approx((0.5, 0.46), abs=0.1)
        assert width == pytest.approx(0.55, rel=0.3)  # talk widens the drawn lips by up to 22%

        # The stand-in's camera plays a film, which cannot follow prompts.
        press(page, "Use this camera")
        expect(page.get_by_role("heading", name="network camera In use")).to_be_visible()
        press(page, "It fits")
        for name, purpose in (("listen", "Wake phrase"), ("stop", "Stop phrase"), ("move up", "Command")):
            page.get_by_label("Purpose").select_option(label=purpose)
            page.get_by_label("Phrase", exact=True).fill(name)
            page.keyboard.press("Enter")
            expect(page.get_by_text(f'Added "{name}"')).to_be_visible()
        press(page, "Next: record", "link")
        press(page, "Start recording")
        expect(page.locator("#cue.mouth")).to_be_visible()
        audit(page, "prompt")
        puppet.pace = 6
        follow_prompts(page, puppet)
        audit(page, "prompts-done")
        assert Counter(map(len, project.commands().values())) == {5: 3}

        press(page, "Review the examples", "link")
        page.locator("summary", has_text="move up").press("Enter")
        assert page.get_by_label("example 1 of move up").evaluate("v => v.play().then(() => v.duration)") > 1
        press(page, "Delete example 1 of move up")
        expect(page.get_by_text("1 prompt to go")).to_be_visible()
        audit(page, "enrol")
        press(page, "Undo")
        press(page, "Train now")
        expect(page.get_by_role("row", name="move up")).to_contain_text(" of 5")
        audit(page, "train")

        press(page, "Try", "link")
        puppet.pace = 1.5
        newest = page.locator("#attempts li").first
        for word, headline in (("february", "Nothing fired"), ("move up", "move up")):
            expect(page.get_by_text("Ready. Mouth a command.")).to_be_visible()
            puppet.mouth(word)
            expect(newest.locator("strong")).to_have_text(headline)
            expect(newest.get_by_role("button", name="That was nothing")).to_be_visible()
        audit(page, "try")
        press(page, "Next: wire it up", "link")
        row = page.get_by_role("group", name="move up")
        row.get_by_label("Pin", exact=True).fill("4")
        page.get_by_label("Broker").fill(device.broker.url)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert").first).to_contain_text("pin 4 is high while a Pi boots")
        audit(page, "wire-refused")
        row.get_by_label("Pin", exact=True).fill("17")
        watcher = device.broker.watch()
        press(page, "Save and send")
        expect(page.get_by_text("is running your commands")).to_be_visible()
        until(lambda: "GPIO17 1" in device.pin_log.read_text(), PATIENCE_SECONDS)
        assert set(until(lambda: watcher.on("command", "command", name="headset"))) == {"move up"}


GRAMMAR = """public <stop> = stop;
public <turn> = (pump | fan) {device}
    (forward {way=ahead} | reverse {way=back});"""


def test_from_a_pasted_grammar_to_a_slot_that_switches_a_pin(page, project, puppet, tmp_path, monkeypatch):
    monkeypatch.setattr(prompts, "TALK_PROMPTS", ())
    monkeypatch.setattr(course, "FIRST_ROUND_EXAMPLES", 3)
    # With two folds, some orders of the prompts put all three examples of a word into one.
    monkeypatch.setattr(report, "Recipe", partial(QUICK_RECIPE, folds=3))
    project.change(camera="0", mouth={"x": 0.5, "y": 0.46, "width": 0.55})
    puppet.pace = 6
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        page.get_by_text("write a grammar").press("Enter")
        page.get_by_label("Grammar, in JSGF").fill(GRAMMAR.replace("{way=back})", "{way=back}"))
        press(page, "Use this grammar")
        expect(page.get_by_role("alert").filter(has_text="line 3: expected")).to_be_visible()
        expect(page.get_by_label("Grammar, in JSGF")).to_be_focused()
        audit(page, "grammar-refused")
        page.get_by_label("Grammar, in JSGF").fill(GRAMMAR.replace("fan", "bump | Lüfter"))
        press(page, "Use this grammar")
        expect(page.get_by_text('"pump" and "bump" look the same')).to_be_visible()
        expect(page.get_by_text('"Lüfter" is not in the dictionary')).to_be_visible()
        audit(page, "grammar-warned")
        page.get_by_label("Grammar, in JSGF").fill(GRAMMAR)
        press(page, "Save the grammar")
        expect(page.get_by_text("Your grammar: 5 words")).to_be_visible()

        press(page, "Next: record", "link")
        press(page, "Start recording")
        expect(page.locator("#cue.mouth")).to_be_visible()
        follow_prompts(page, puppet)
        assert Counter(map(len, project.commands().values())) == {3: 5}
        press(page, "Review the examples", "link")
        page.locator("summary", has_text="Sentences").first.press("Enter")
        audit(page, "grammar-enrol")
        press(page, "Train now")
        expect(page.get_by_role("row", name="reverse").first).to_contain_text(" of 3")
        audit(page, "grammar-train")

        press(page, "Try", "link")
        puppet.pace = 1.5
        expect(page.get_by_text("Ready. Mouth a command.")).to_be_visible()
        puppet.mouth("fan reverse")
        expect(page.locator("#attempts li").first).to_contain_text("device=fan, way=back")
        page.get_by_role("textbox", name="What you mouthed").fill("fan")
        press(page, "That was “fan”")
        expect(page.get_by_text('"fan" is no sentence')).to_be_visible()
        audit(page, "grammar-try")

        press(page, "Next: wire it up", "link")
        page.get_by_label("Gate").select_option("always")
        first, second = (page.get_by_role("group", name=f"New row {number}") for number in (1, 2))
        first.get_by_label("Sentence or slots").fill("device=fan way=backward")
        first.get_by_label("Pin", exact=True).fill("17")
        second.get_by_label("Sentence or slots").fill("stop")
        second.get_by_label("Purpose").select_option("stop")
        press(page, "Save")
        expect(page.get_by_role("alert").first).to_contain_text('Did you mean "back"?')
        first.get_by_label("Sentence or slots").fill("device=fan way=back")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert").first).to_contain_text("Add one of three things")
        expect(first.get_by_label("Confirm with")).to_be_focused()
        page.keyboard.type("pump forward")
        page.keyboard.press("Enter")
        expect(page.get_by_role("group", name="device=fan, way=back")).to_be_visible()
        audit(page, "grammar-wire")

    scene = film(tmp_path / "scene.mp4", ["pump reverse", "fan reverse", "pump forward"])
    config = project.wiring.path
    config.write_text(config.read_text() + "[feedback]\ntones = false\n[camera]\nmax_delay_seconds = 5\n")
    live = [*LIPWIRE, "live", project.model_path, "--camera", scene, "--config", config]
    lines = subprocess.check_output(live, text=True).splitlines()
    told = [
        line.split(maxsplit=1)[1].partition(";")[0] for line in lines if line.startswith(("command", "pin"))
    ]
    assert told[:3] == ["pump reverse (device=pump, way=back", "17 on", "fan reverse (device=fan, way=back"]


def test_empty_and_faulty_states_are_accessible_and_labels_stay_text(page, project, tmp_path):
    with subprocess.Popen(
        [*LIPWIRE, "studio", project.folder, "--no-browser"], stdout=subprocess.PIPE
    ) as studio:
        try:
            address = studio.stdout.readline().decode().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            assert page.goto(address.partition("?")[0]).status == 403
            audit(page, "no-key")
            page.goto(address)
            press(page, "Set up a machine")
            for step in ("Fit", "Enrol", "Train", "Try", "Wire", "Choose"):
                page.get_by_role("navigation").get_by_role("link", name=step).click()
                expect(page).to_have_title(f"{step} · lipwire studio")
                audit(page, f"empty-{step}")

            press(page, "Start from this set (Machine)")
            expect(page.get_by_text("Added the set")).to_be_visible()
            names = ["../x", "<b>bold</b>", "停止", 'a"><img src=x onerror=oops()>']
            for name in [*names, "STOP"]:
                page.wait_for_load_state()  # the page's script moves the focus to the notice
                page.get_by_label("Phrase", exact=True).fill(name)
                page.get_by_label("Phrase", exact=True).press("Enter")
                expect(page.locator("[data-notice]")).to_contain_text(name.lower())
            expect(page.get_by_role("alert").first).to_contain_text("is in the list already")
            assert page.locator(".name").all_inner_texts()[-4:] == names
            audit(page, "choose")

            page.emulate_media(color_scheme="dark")
            page.set_viewport_size({"width": 360, "height": 700})
            press(page, "Wire", "link")
            expect(page.get_by_role("group", name="<b>bold</b>")).to_be_visible()
            audit(page, "wire-dark-narrow")

            page.set_viewport_size({"width": 1280, "height": 760})
            page.get_by_role("link", name="Fit").click()
            page.get_by_label("Path of the video").fill("absent.mp4")
            page.keyboard.press("Enter")
            expect(page.get_by_text("absent.mp4 cannot be read")).to_be_visible()
            audit(page, "fit-dark-no-video")
            # Only a page with a picture keeps asking the studio.
            page.get_by_label("Path of the video").fill(str(film(tmp_path / "scene.mp4", [])))
            page.keyboard.press("Enter")
            expect(page.get_by_alt_text("Live picture")).to_be_visible()
        finally:
            studio.terminate()
    expect(page.get_by_text("The studio has closed")).to_be_visible()
