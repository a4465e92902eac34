from playwright.sync_api import expect
from studio_rig import KEY, audit, press, serving


def test_the_voice_is_recorded_only_while_its_box_is_ticked(page, project):
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        page.goto(f"{address}/fit")
        page.get_by_text("Use your voice too").click()
        for ticked, name, told in (
            (True, "default", "Your voice is recorded"),
            (False, "", "no sound is recorded"),
        ):
            page.get_by_label("Record my voice").set_checked(ticked)
            audit(page, "voice")
            press(page, "Save")
            expect(page.get_by_text("from now on")).to_be_visible()
            assert project.settings().microphone == name
            page.goto(f"{address}/enrol")
            expect(page.get_by_text(told)).to_be_visible()
            page.goto(f"{address}/fit")
