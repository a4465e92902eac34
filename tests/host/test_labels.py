import re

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


def textgrid(short=False, **tiers):
    """As Praat's manual describes its two text formats."""
    lines = ["xmin = 0", "xmax = 3", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", "xmax = 3"]
        lines.append(f"intervals: size = {len(intervals)}")
        for at, (start, end, text) in enumerate(intervals, 1):
            lines += [f"intervals [{at}]:", f"xmin = {start}", f"xmax = {end}", f'text = "{text}"']
    if short:
        lines = [re.sub(r".*(= |\? )", "", line) for line in lines if not line.endswith(":")]
    return "\n".join(['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *lines, ""])


WORDS = [(0, 1, ""), (1, 1.5, "light on"), (1.5, 2, "sp"), (2, 2.5, "停止"), (2.5, 3, "")]
PHONES = [(0, 1, "sil"), (1, 1.1, "L"), (1.1, 3, "AY1")]
ELAN = """\
"#file:///C:/takes/a.mp4 -- offset: 0, duration: 00:00:03.000 / 3.000 / 3000, ms per sample: 40.0"
default\t\t00:00:01.000\t1.0\t00:00:01.500\t1.5\t00:00:00.500\t0.5\tlight on
default\t\t00:00:02.000\t2.0\t00:00:02.500\t2.5\t00:00:00.500\t0.5\t停止
"""
MONTREAL = (
    "Begin,End,Label,Type,Speaker\n1.0,1.5,light on,words,s1\n2.0,2.5,停止,words,s1\n1.0,1.1,L,phones,s1\n"
)
SUBRIP = """1
00:00:00,000 --> 00:00:00,900
[music]

2
00:00:01,000 --> 00:00:01,500
- <i>light
on!</i>

3
00:00:02,000 --> 00:00:02,500
{\\an8}停止。 (coughs)
"""
WEBVTT = """WEBVTT

00:01.000 --> 00:01.500 align:start
<v Anna><00:00:01.100>light&nbsp;<00:00:01.300><c>on.</c>

NOTE said quickly

second
00:02.000 --> 00:02.500
停止
"""
SUBSTATION = """[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:01.50,Default,,0,0,0,,{\\b1}light\\Non
Comment: 0,0:00:01.50,0:00:02.00,Default,,0,0,0,,check this
Dialogue: 0,0:00:02.00,0:00:02.50,Default,,0,0,0,,停止
"""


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
        ("a.txt", "1.0\t1.5\tlight on\r\n2.0\t2.5\t停止\r\n".encode("utf-16")),
        ("a.txt", "0:01\t0:01.5\tlight on\n00:00:02,000\t00:00:02,500\t停止\n"),
        ("a.txt", "1.0\t\t1.5\tlight on\n2.0\t2.5\t\t停止\n"),
        ("a.txt", "1.0\t1.5\tlight on\tgood\n2.0\t2.5\t停止\n"),
        ("a.txt", "1.0\t1.5\tlight on\t0.93\n2.0\t2.5\t停止\t0.82\n"),
        ("a.txt", "1\t1.0\t1.5\tlight on\n2\t2.0\t2.5\t停止\n"),
        ("a.txt", "0 1.0 1.5 light on\n1 2.0 2.5 停止\n"),
        ("a.txt", "1.0 1.5 0.5 light on\n2.0 2.5 0.5 停止\n"),
        ("a.txt", "1.0 1.5 light on 0.5\n2.0 2.5 停止 0.5\n"),
        (
            "a.txt",
            "1.0\t0.5\t1.5\tlight on\n2.0\t0.5\t2.5\t停止\n".replace("1.0", "start\tdur\tend\ttext\n1.0"),
        ),
        ("a.lab", "1.0 1.5 light on\n2.0 2.5 停止\n"),
        ("a.lab.txt", "10000000 15000000 light on\n20000000 25000000 停止\n"),
        (
            "a.lab",
            "10000000 15000000 'light on' -88.12\n20000000 25000000 \\345\\201\\234\\346\\255\\242 -7\n",
        ),
        ("a.lab", "10000000 15000000 light on\n20000000 25000000 停止\n///\n0 25000000 other\n"),
        pytest.param("a.txt", ELAN, id="ELAN"),
        pytest.param("a.csv", MONTREAL, id="Montreal"),
        (
            "a.csv",
            "Name\tStart\tDuration\tType\nlight on\t0:01.000\t0:00.500\tCue\n停止\t0:02.000\t0:00.500\tCue",
        ),
        (
            "a.csv",
            "#,Name,Start,End,Length\nR1,light on,0:01.0,0:01.5,0:00.5\nR2,停止,0:02.0,0:02.5,0:00.5\n",
        ),
        (
            "a.tsv",
            "tmin\ttier\ttext\ttmax\n1\twords\tlight on\t1.5\n1\tphones\tl\t1.1\n2\twords\t停止\t2.5\n",
        ),
        ("a.csv", "sep=;\nspeaker;start_ms;end_ms;label\nanna;1000;1500;light on\nanna;2000;2500;停止\n"),
        pytest.param("a.TextGrid", textgrid(phones=PHONES, words=WORDS).encode("utf-16"), id="Praat"),
        pytest.param("a.TextGrid.txt", textgrid(short=True, Mary=WORDS).rstrip(), id="short TextGrid"),
        pytest.param("a.srt", SUBRIP, id="SubRip"),
        pytest.param("a.vtt", WEBVTT, id="WebVTT"),
        pytest.param("a.ass", SUBSTATION, id="SubStation"),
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
        ("1\t2\tcafé\n".encode("cp1252"), "not UTF-8"),
        ("1.0\t1.5\tanna\tstop\n2.0\t2.5\tanna\tgo\n", "not clear what its columns hold"),
        ("stop\t1.0\t1.5\tgood\ngo\t2.0\t2.5\tgood\n", "not clear what its columns hold"),
        ("1.0\t1.5\t7\tgood\n3.0\t3.5\t2\tgood\n", "not clear what its columns hold"),
        ("1.0 1.5 0.93 stop\n3.0 3.5 0.82 go\n", "more numbers than times"),
        ("1.0 1.5 stop 0.93\n3.0 3.5 go 0.82\n", "0.93 could be a part of the name"),
        ("1.0,1.5,go\n2.0,2.5,yes, please\n", "line 2: a name with a comma"),
        ("1.0\t0.5\tgo\n", "if the second is a length"),
        ("start_frame,end_frame,label\n30,45,go\n", "counts frames"),
        ("0\t1\tx\n1\t2\tgo\n2\t3\tx\n3\t4\tstop\n4\t5\tx\n", '"x" fills every gap'),
        ("1\t2\tSound 1\n3\t4\tSound 2\n5\t6\tSound 3\n", "that an editor gives any sound"),
        *((header, "holds no labels") for header in ("start end label", "Start,End,Text", "Von;Bis;Wer")),
        pytest.param("1\t2\ta\n" * 200_000, "larger than 1024 KiB", id="huge"),
    ],
)
def test_bad_labels_are_named(tmp_path, content, message):
    with pytest.raises(RecordingError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.TextGrid", textgrid(phones=PHONES), "has the tiers 'phones'"),
        ("a.TextGrid", textgrid(Anna=WORDS, Ben=WORDS), "has the tiers 'Anna', 'Ben'"),
        ("a.TextGrid", textgrid(silences=[(0, 1, "silent"), (1, 3, "sounding")]), "gives any sound"),
        ("a.TextGrid", textgrid(short=True, words=WORDS)[:-20], "cut short"),
        ("a.TextGrid", textgrid(words=WORDS).partition("intervals [4]")[0], "cut short"),
        ("a.TextGrid", textgrid(words=[(0, 2, "go"), (1, 3, "stop")]), 'line 22: "stop" starts at 1.00'),
        ("a.srt", SUBRIP.replace("00:00:02,500", "2.5"), "times cannot be read"),
        ("a.srt", SUBRIP.replace("00:00:02,000", "00:00:01,200"), 'line 11: "停止" starts at 1.20'),
    ],
    ids=range(8),
)
def test_doubtful_annotations_are_refused(tmp_path, name, content, message):
    with pytest.raises(RecordingError, match=message):
        read(tmp_path, content, name)


@pytest.mark.parametrize(
    "whole", [textgrid(words=WORDS), textgrid(True, words=WORDS), WEBVTT, SUBSTATION, ELAN], ids=range(5)
)
def test_mangled_annotations_are_read_or_refused(tmp_path, whole):
    random = np.random.default_rng(0)
    suffix = {"F": "TextGrid", "W": "vtt", "[": "ass", '"': "txt"}[whole[0]]
    for at in random.integers(len(whole), size=100):
        text = (
            whole[:at]
            + random.choice(["", "\n", '"', "\t", "9", "-", ","])
            + whole[at + random.integers(9) :]
        )
        try:
            assert all(0 <= start < end for start, end, _ in read(tmp_path, text, f"a.{suffix}"))
        except RecordingError as error:
            assert str(error).isprintable()


@pytest.mark.parametrize(
    "name",
    [
        "pau",
        "silB",
        "h#",
        "<eps>",
        "[SIL]",
        "<p:>",
        "!SIL",
        "sil_S",
        "{SL}",
        "++NOISE++",
        "silence",
        "pause",
        "",
    ],
)
def test_silence_is_no_command_under_any_name(tmp_path, name):
    assert read(tmp_path, f"0\t1\t{name}\n1\t2\tgo\n2\t3\t{name}\n") == [(1, 2, "go")]


@pytest.mark.parametrize(
    "name", ["spn", "<unk>", "[laughter]", "(coughs)", "_ignore\tchat", "_ignore chat", "_Ignore2"]
)
def test_unknown_speech_is_a_decoy(tmp_path, name):
    assert read(tmp_path, f"1\t2\tgo\n3\t4\t{name}\n") == [(1, 2, "go"), (3, 4, "_ignore")]


@pytest.mark.parametrize("name", ["pause", "silence", "4 up", "7", "set 2.5", "speed -2", "(yes)"])
@pytest.mark.parametrize(
    ("file", "form"), [("a.txt", "1 2 {}\n3 4 go\n"), ("a.lab", "0 1 sil\n1 2 {}\n2 3 sil\n3 4 go")]
)
def test_an_odd_name_is_still_a_command(tmp_path, name, file, form):
    assert read(tmp_path, form.format(name), file) == [(1, 2, name), (3, 4, "go")]


def test_an_aligners_phones_become_its_words(tmp_path):
    rows = "0 1 sil -8.5\n1 1.2 g -7.1 GO\n1.2 2 ow -9.3\n2 2.1 sp -0.2\n2.1 3 ah -5.5 UP\n3 4 p -4.1"
    assert read(tmp_path, rows, "a.rec") == [(1, 2, "GO"), (2.1, 4, "UP")]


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
        *("n/a\t2\ta", "nan 2.0 a", "l.0 1.5 a", "stop 1.0 1.5", "0:01 0:72 a", "start\tend\ttext", "sil"),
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
