import subprocess

import pytest
from playwright.sync_api import expect
from studio_rig import KEY, audit_narrow_too, press, serving

from lipwire import LipwireError
from lipwire_host.enrolment.importing import Order, import_takes, review_of
from lipwire_host.synthetic import talk, write_video

WORDS = ["listen", "stop", "move up"]


def film(path, words, seed):
    write_video(path, talk(words, seed)[0])
    return str(path)


def texts(project, number=0):
    return [label.text for label in project.examples.recordings()[number].labels]


def test_each_word_of_a_take_is_played_moved_relabelled_and_deleted_singly(page, enrolled):
    take = enrolled.examples.recordings()[0]
    written, stop = take.label_file.read_bytes(), take.labels[1]
    # A kind of video that no browser plays.
    subprocess.run(["ffmpeg", "-v", "error", "-i", take.video, take.video.with_suffix(".avi")], check=True)
    take.video.unlink()
    with serving(enrolled) as address:
        page.goto(f"{address}/?key={KEY}")
        press(page, "Enrol", "link")
        page.locator("summary", has_text="move up").press("Enter")
        audit_narrow_too(page, "examples")
        press(page, "Delete example 2 of move up")
        expect(page.get_by_text('Deleted an example of "move up"')).to_be_visible()
        assert texts(enrolled, 1) == ["listen", "stop", "_ignore"]

        press(page, "Open take 1", "link")
        press(page, "listen at")
        page.keyboard.press("ArrowRight")
        expect(page.get_by_role("heading", name="Word 2 of 4: stop")).to_be_visible()
        player = page.get_by_label("The whole recording")
        expect(player).to_have_js_property("readyState", 4)
        assert page.request.get(address + player.get_attribute("poster")).body().startswith(b"\xff\xd8")
        page.keyboard.press("Enter")
        expect(player).to_have_js_property("paused", True)
        assert player.evaluate("video => video.currentTime") > stop.end
        audit_narrow_too(page, "timeline")

        page.get_by_label("Start (s)").fill("0.5")
        page.keyboard.press("Enter")
        expect(page.get_by_text('It would overlap "listen"')).to_be_visible()
        expect(page.get_by_label("Start (s)")).to_have_value("0.5")
        page.get_by_label("Start (s)").fill(f"{stop.start - 0.1:.3f}")
        page.keyboard.press("Enter")
        expect(page.get_by_text('Moved "stop"')).to_be_visible()
        assert enrolled.examples.recordings()[0].labels[1][:2] == pytest.approx((stop.start - 0.1, stop.end))
        press(page, "Undo")
        expect(page.get_by_text("Undone: Moved")).to_be_visible()
        assert take.label_file.read_bytes() == written

        page.get_by_role("button", name="stop at").hover()
        box = page.get_by_role("button", name="stop at").bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 10, steps=3)
        page.mouse.up()
        expect(page.get_by_role("button", name="Undo")).to_be_visible()
        moved = enrolled.examples.recordings()[0].labels[1]
        assert moved.end - stop.end == pytest.approx((stop.end - stop.start) / 4, abs=0.03)

        # The page's script fills in the editor, and then the heading.
        expect(page.get_by_text("Undone: Moved")).to_have_count(0)
        expect(page.get_by_role("heading", name="Word 2 of 4: stop")).to_be_visible()
        page.get_by_label("What was mouthed").select_option("move up")
        press(page, "Relabel")
        expect(page.get_by_text('Relabelled "stop" as "move up"')).to_be_visible()
        press(page, f"move up at {moved.start:.1f}")
        page.keyboard.press("Delete")
        expect(page.get_by_text("Deleted an example")).to_be_visible()
        assert texts(enrolled) == ["listen", "move up", "_ignore"]
        press(page, "Undo")
        expect(page.get_by_text("Undone: Deleted")).to_be_visible()
        assert texts(enrolled) == ["listen", "move up", "move up", "_ignore"]


def test_a_list_that_lacks_a_word_is_reviewed_and_cut_again(page, project, tmp_path):
    video = film(tmp_path / "take.mp4", [*WORDS, "faster"], 7)
    with serving(project) as address:
        page.goto(f"{address}/?key={KEY}")
        press(page, "Set up a machine")
        press(page, "Enrol", "link")
        page.get_by_text("Add videos that you").press("Enter")
        page.get_by_label("Path of a video").fill(video)
        page.get_by_label("The words in order").fill("listen\nmove up\nfaster")
        press(page, "Cut and add")
        press(page, "Review take.mp4", "link")
        expect(page.get_by_text("It seems to hold more words than the 3")).to_be_visible()
        assert project.commands() == {}
        audit_narrow_too(page, "review")
        page.get_by_text("cut it again").press("Enter")
        page.get_by_label("The words in order").fill("listen\nstop\nmove up\nfaster")
        press(page, "Cut again")
        press(page, "Review take.mp4", "link")
        expect(page.get_by_text("nothing has checked their names")).to_be_visible()
        press(page, "The names are right")
        expect(page.get_by_text("Added take.mp4")).to_be_visible()
        assert texts(project) == [*WORDS, "faster"]


def test_a_take_is_added_at_once_only_if_it_fits_the_examples_and_is_new(enrolled, tmp_path):
    def add(video):
        return import_takes(enrolled, Order(path=video, words="\r\n".join(WORDS).upper())).summary

    assert add(film(tmp_path / "good.mp4", WORDS, 8)) == "Added good.mp4 (3 words)."
    assert "review swapped.mp4" in add(film(tmp_path / "swapped.mp4", ["stop", "listen", "move up"], 9))
    (held,) = enrolled.under_review.recordings()
    assert [concern.split()[0] for concern in review_of(held).concerns] == ['"listen"', '"stop"']
    subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "good.mp4", tmp_path / "again.mkv"], check=True)
    with pytest.raises(LipwireError, match=r"again\.mkv is left out, since it repeats"):
        add(str(tmp_path / "again.mkv"))
    assert {name: len(labels) for name, labels in enrolled.commands().items()} == dict.fromkeys(WORDS, 6)
