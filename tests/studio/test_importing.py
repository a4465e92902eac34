import pytest

from lipwire.errors import RecordingError
from lipwire_host.enrolment.importing import Order, import_takes
from lipwire_host.synthetic import talk, write_video


def test_labelled_videos_are_added_as_training_reads_them(project, tmp_path):
    (folder := tmp_path / "nas").joinpath("open/@eaDir/1.mp4").mkdir(parents=True)
    write_video(folder / "open/1.mp4", talk(["open"])[0])
    (folder / "open/@eaDir/1.mp4/preview.mp4").touch()
    write_video(folder / "take.mp4", talk(["you"], seed=1)[0])
    (folder / "take.srt").write_text("1\n00:00:01,000 --> 00:00:01,500\nyou.\n")
    order = Order(path=str(folder), words="", labelled=True)
    assert "@eaDir: skipped" in import_takes(project, order).summary
    added = {one.labels[0].text: one.is_clip for one in project.examples.recordings()}
    assert added == {"open": True, "you": False}
    with pytest.raises(RecordingError, match="repeats footage"):
        import_takes(project, order)
