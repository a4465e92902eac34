import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lipwire.errors import RecordingError
from lipwire.names import name_key
from lipwire_host.recordings.find import find_recordings
from lipwire_host.recordings.labels import read_labels


def read(tmp_path, content, name="take.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [label[:3] for label in read_labels(tmp_path / name)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "1.0\t1.5\tlight on\n2.0\t2.5\t停止\n"),
        ("a.TXT", "\ufeffMy labels\r\nstart\tend\ttext\r\n\r\n2,0\t2,5\t停止\r\n1,0\t1,5\tlight  on \r\n"),
        ("a.txt", "1.0\t1.5\tlight on\n\\\t200.0\t4000.0\n2.0\t2.5\t停止"),
        ("a.txt", '"1,0";"1,5";"light on"\n;;\n2;2,5;停止;\n'),
        ("a.txt", "1.0,1.5,light on\r2.0,2.5,停止\r"),
        ("a.txt", "  1.0   1.5  light on\n# then\n2.0 2.5\t停止\n"),
        ("a.lab", "\ufeff0 10000000 sil\n10000000 15000000 light on\n20000000 25000000 停止\n"),
        ("a.lab", "10000000 15000000 light on -812.250000\n20000000 25000000 停止 -77.031250 WORD\n"),
        ("a.txt", "1,000000\t1,500000\tlight on\r\n\\\t-1,000000\t-1,000000\r\n2,000000\t2,500000\t停止\r\n"),
        ("a.align", "25000 37500 light on\n37500 50000 sp\n50000 62500 停止\n"),
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, name, content):
    assert read(tmp_path, content, name) == [(1, 1.5, "light on"), (2, 2.5, "停止")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\t2\ta\n1.5\t3\tb\n", 'line 2: "b" starts at 1.50 s, before "a" ends'),
        ("1\t1\ta\n", "line 1.*point label"),
        ("1\t1.001\ta\n", "lasts only 0.001 s"),
        ("2\t1\ta\n", "line 1.*from 2 s to 1 s"),
        ("1\t2\t\n", "line 1: a name needs"),
        ("1\t2\ta\nnan\t4\tb\n", "line 2.*not a start"),
        ("n/a\t2\ta\n3\t4\tb\n", "line 1.*not a start"),
        ("1,0,1,5,a\n", "line 1.*not a start"),
        ("1\t2\t\x1b[2J\n", "printable"),
        ("1\t2\t\u200b\n", "printable"),
        ("", "holds no labels"),
        ("1\t2\tcafé\n".encode("utf-16"), "not UTF-8"),
        pytest.param("1\t2\ta\n" * 200_000, "larger than 1024 KiB", id="huge"),
    ],
)
def test_bad_labels_are_named(tmp_path, content, message):
    with pytest.raises(RecordingError, match=message):
        read(tmp_path, content)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text('0123456789.,;e- \t\n\r"\0a', max_size=30))
def test_any_text_gives_ordered_labels_or_one_line(tmp_path_factory, text):
    try:
        labels = read(tmp_path_factory.getbasetemp(), f"0\t1\tfirst\n{text}")
    except RecordingError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert labels == sorted(labels)
        assert all(0 <= start < end for start, end, _ in labels)


def test_damaged_label_files_give_ordered_labels_or_one_line(tmp_path):
    random, refused = np.random.default_rng(0), 0
    whole = "\ufeff1.000000\t2.000000\tcafé\r\n\\\t20.0\t400.0\r\n2500000\t3000000\t停止\r\n".encode()
    for _ in range(600):
        content = bytearray(whole[: random.choice([len(whole), 26])])
        for at in random.integers(len(content) - 9, size=random.integers(1, 4)):
            content[at : at + random.integers(3)] = random.choice(
                [random.bytes(1), b"e99", b"\n", b'"', b"-", b""]
            )
        try:
            labels = read(tmp_path, bytes(content), random.choice(["a.txt", "a.lab", "a.align"]))
        except RecordingError as error:
            refused += 1
            assert str(error).isprintable()
        else:
            assert labels == sorted(labels)
            assert all(0 <= start < end and name for start, end, name in labels)
    assert 100 < refused < 580


@pytest.mark.parametrize(
    "spellings",
    [
        ["Café  noir", "cafe\u0301\xa0NOIR", "\u200bcafé noir\u200e"],
        ["Straße", "STRASSE", "\uff53trasse"],
        ["don't", "Don\u2019t"],
        ["\u0390", "\u03aa\u0301"],
    ],
)
def test_spellings_of_one_name_share_a_key(spellings):
    assert len({name_key(spelling) for spelling in spellings}) == 1
    assert name_key(spellings[0]) != name_key("cafe noir")


def test_takes_and_clips_are_found_and_litter_is_not(tmp_path):
    for name in ("go/1.MP4", "go/._1.MP4", "go/.DS_Store", ".trash/go/2.mp4", "day 2/Take.mov"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day 2/take.TXT").write_text("1\t2\thalt\n")
    (tmp_path / "go/loop").symlink_to(tmp_path)
    found = find_recordings([tmp_path, tmp_path / "go"])
    assert [(r.video.name, r.is_clip, r.labels[0].text) for r in found] == [
        ("Take.mov", False, "halt"),
        ("1.MP4", True, "go"),
    ]


def test_everything_below_a_decoy_folder_is_a_decoy(tmp_path):
    (tmp_path / "_Ignore/monday").mkdir(parents=True)
    for name in ("monday/a.mp4", "b.mp4"):
        (tmp_path / "_Ignore" / name).touch()
    (tmp_path / "_Ignore/b.txt").write_text("1\t2\twindow\n")
    assert [label.text for found in find_recordings([tmp_path]) for label in found.labels] == ["_ignore"] * 2


def test_a_take_that_lost_its_labels_is_no_clip(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        (tmp_path / name).touch()
    (tmp_path / "a.mp4.txt").write_text("1\t2\tstop\n")
    with pytest.raises(RecordingError, match=r"b\.mp4 has no label file"):
        find_recordings([tmp_path])


@pytest.mark.parametrize(
    "words",
    ["light on", "set 4 5", "set 2.5 volts", "bin blue at f 2 now", "4 up", "go to 10000", "yes, 2", "停止"],
)
@pytest.mark.parametrize(
    ("name", "form"), [("1.txt", "{}"), ("1.LAB", "\ufeff\r\n {} \r\n\r\n"), ("1.txt", '"{}";;\n;;\n')]
)
def test_a_transcript_names_its_clip(tmp_path, words, name, form):
    (tmp_path / "1.mp4").touch()
    (tmp_path / name).write_bytes(form.format(words).encode())
    (clip,) = find_recordings([tmp_path])
    assert (clip.is_clip, [label.text for label in clip.labels]) == (True, [words])


@pytest.mark.parametrize(
    "row",
    [
        *("1.0\tstop", "1.0 stop", "10000000 stop", "1;stop", "1,stop", "1,0,1,5,a", "1.0 1.5", "1 2 3"),
        *("n/a\t2\ta", "nan 2.0 a", "l.0 1.5 a", "stop 1.0 1.5", "0:01 0:02 a", "start\tend\ttext", "sil"),
        *("1.0s 1.5s stop", "1.0 - 1.5 stop", "two\nlines"),
    ],
)
def test_a_damaged_row_is_no_transcript(tmp_path, row):
    with pytest.raises(RecordingError, match=r"take\.txt"):
        read(tmp_path, row)


def test_a_clip_that_lost_its_transcript_is_named(tmp_path):
    for name in ("a.mp4", "b.mp4"):
        (tmp_path / name).touch()
    (tmp_path / "a.txt").write_text("light on\n")
    with pytest.raises(RecordingError, match=r"b\.mp4 has no label file"):
        find_recordings([tmp_path])
