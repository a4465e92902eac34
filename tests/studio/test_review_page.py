"""Review in real Chromium, and a retraining that comes out worse."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from studio_rig import KEY, audit_narrow_too, press, serving

from lipwire import load_model
from lipwire.names import DECOY
from lipwire_host.comparison import WorseModelError
from lipwire_host.project import candidate, report
from lipwire_host.project.freshness import is_stale
from lipwire_host.recordings.footage import captured_at
from lipwire_host.synthetic import write_take

sys.path.append(str(Path(__file__).parents[1] / "journal"))

from journal_rig import play


def test_from_a_headsets_clips_to_a_new_model_by_single_keys(page, enrolled, tmp_path, monkeypatch):
    write_take(tmp_path / "day.mp4", ["listen", "stop", "move up", "listen", "stop"], seed=9)
    play(
        tmp_path / "state",
        enrolled.model_path,
        tmp_path / "day.mp4",
        on=True,
        settings={"gate": {"mode": "always"}},
    )
    enrolled.change(device=str(tmp_path / "state"))

    def answer(key, notice):
        expect(page.locator("#first-answer")).to_be_focused()
        page.keyboard.press(key)
        expect(page.get_by_role("status").filter(has_text=notice)).to_be_visible()

    with serving(enrolled) as address:
        page.goto(f"{address}/?key={KEY}")
        page.goto(f"{address}/review")
        press(page, "Fetch clips")
        expect(page.get_by_text("New clips: 5. The recorder is ON")).to_be_visible()
        assert page.locator("#clip").evaluate("v => v.play().then(() => v.duration)") > 0.5
        audit_narrow_too(page, "review")
        guess = page.locator("#first-answer").get_attribute("value")
        answer("Enter", f'Added a clip as an example of "{guess}"')
        answer("d", "something to ignore")
        answer("u", "Undone")
        answer("3", 'example of "move up"')
        answer("u", "Undone")
        answer("s", "Skipped")
        expect(page.get_by_text("3 clips left")).to_be_visible()
        clips = [one for one in enrolled.examples.recordings() if captured_at(one.video)]
        assert [one.labels[0].text for one in clips] == [guess] != [DECOY]
        press(page, "Erase all clips")
        expect(page.get_by_text("No clips are waiting")).to_be_visible()
        assert not list(tmp_path.rglob("*.clip"))

        # The real training and comparison, of a model that then fires nothing.
        before, compare = enrolled.model_path.read_bytes(), candidate.compare

        def deafened(old, new, *rest):
            record = tuple(one.model_copy(update={"fired": ()}) for one in new.manifest.training.held_out)
            training = new.manifest.training.model_copy(update={"held_out": record})
            return compare(old, new.amended(training=training), *rest)

        monkeypatch.setattr(candidate, "compare", deafened)
        with pytest.raises(WorseModelError):
            report.train_project(enrolled)
        assert enrolled.model_path.read_bytes() == before
        page.goto(f"{address}/train")
        expect(page.get_by_role("row", name="in all")).to_contain_text("→ 0")
        audit_narrow_too(page, "train-worse")
        press(page, "Use the new model anyway")
        expect(page.get_by_text("Compared with the model before")).to_be_visible()
    assert not is_stale(enrolled)
    assert sum(load_model(enrolled.model_path).manifest.training.examples) == 16
