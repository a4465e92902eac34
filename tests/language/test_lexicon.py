import random

import pytest

from lipwire.errors import SettingError
from lipwire_host.language import lexicon
from lipwire_host.language.lexicon import Lexicon, read_lexicon
from lipwire_host.language.visemes import PHONE_VISEMES, VISEME_NAMES, viseme_named, visemes_of


def lexicon_of(tmp_path, text):
    (tmp_path / "own.dict").write_bytes(text.encode())
    return read_lexicon(tmp_path / "own.dict")


def test_english_needs_no_file():
    say = Lexicon().pronunciations
    assert say("Pump  ON")[0] == say("pump_on!")[0] == ("P", "AH", "M", "P", "AA", "N")
    assert say("a") == [("EY",), ("AH",)]
    assert say("4") == say("four")
    with pytest.raises(SettingError, match=r'"Kühlung" is not in .* --lexicon'):
        say("pump Kühlung")


def test_every_phone_of_the_dictionary_has_a_viseme():
    assert {phone for line in lexicon._dictionary() for phone in line.split()[1:]} == set(PHONE_VISEMES)
    assert list(VISEME_NAMES) == list(range(1, 15))
    assert visemes_of(["F", "AY", "V"]) == (2, 10, 12, 2)


def test_the_users_entries_win(tmp_path):
    say = lexicon_of(
        tmp_path, "\ufeff# mine\r\nZ\tz eh1 d\r\n\r\nz(2),Z,IY\r\nKühlung 5 14 8 14 5"
    ).pronunciations
    assert say("z") == [("Z", "EH", "D"), ("Z", "IY")]
    assert visemes_of(say("KÜHLUNG")[0]) == (5, 14, 8, 14, 5)


@pytest.mark.parametrize(
    "text",
    [
        "zork\t0.5\tZ AO1 R K",
        "zork\t0.99\t0.14\t1.0\t1.0\tZ AO1 R K",
        "zork\t1\tZ AO1 R K",
        "zork;0,5;Z AO1 R K",
        "go 0.5 G OW\nzork 1 Z AO R K",
        "ZORK  [zork]  1.0  z ao r k sp",
        "!SIL sil\n<unk> spn\nzork Z_B AO1_I R_I K_E",
        'word,pronunciation\n"zork","Z AO R K"',
    ],
)
def test_the_dictionaries_of_other_recognisers_are_read(tmp_path, text):
    assert lexicon_of(tmp_path, text).pronunciations("zork") == [("Z", "AO", "R", "K")]


@pytest.mark.parametrize("mark", ["\t", ",", "; ", "  ", " = "])
def test_an_entry_may_be_a_phrase(tmp_path, mark):
    say = lexicon_of(tmp_path, f"plan b{mark}P L AA N B EY").pronunciations
    assert say("go Plan B") == say("go plan_b") == [("G", "OW", "P", "L", "AA", "N", "B", "EY")]
    assert say("plan") == [("P", "L", "AE", "N")]


@pytest.mark.parametrize(
    "line", ["plan b P L AE N B IY", "word", "word 15", "word 0", "word XX", "two words T UW", "\x1b G"]
)
def test_a_bad_entry_is_named_by_its_line(tmp_path, line):
    with pytest.raises(SettingError, match=r"own\.dict, line 2: "):
        lexicon_of(tmp_path, "go G OW\n" + line)


def test_random_lexicons_are_read_or_refused(tmp_path):
    rng, read = random.Random(0), 0
    pieces = ["go ", " G ", " ow1 ", " 14 ", "(2)", "\n", "#", ",", "²", "\0", "-", "٣"]
    for _ in range(300):
        try:
            own = lexicon_of(tmp_path, "".join(rng.choices(pieces, k=4)))
        except SettingError:
            continue
        read += 1
        assert all(visemes_of(phones) for word in own.own for phones in own.pronunciations(word))
    assert read > 20


def test_visemes_are_named_by_number_only():
    assert [viseme_named(label) for label in ("1", "07", "Viseme-14", "v_3")] == [1, 7, 14, 3]
    assert not any(viseme_named(label) for label in ("0", "15", "p", "v", "take1"))
