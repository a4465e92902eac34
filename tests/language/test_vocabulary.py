import json
import random
from collections import Counter
from functools import cache

import pytest

from lipwire_host.cli import main
from lipwire_host.language import likeness
from lipwire_host.language.cover import Cover
from lipwire_host.language.jsgf import as_jsgf, compile_text, read_grammar
from lipwire_host.language.lexicon import Lexicon
from lipwire_host.language.vocabulary import check_grammar, check_phrases
from lipwire_host.project.starters import starters
from lipwire_host.resources import data_folder

LATHE = read_grammar(data_folder("models") / "lathe.jsgf")


def found(concerns):
    return {(concern.kind, *concern.phrases) for concern in concerns}


def test_each_kind_of_concern_is_found_and_no_other():
    phrases = ["pat", "BAT", "bat", "move", "move forward", "dig", "停止", "停止 机器", "five"]
    assert found(check_phrases(phrases, Lexicon())) == {
        ("alike", "pat", "bat"),
        ("start", "move", "move forward"),
        ("start", "停止", "停止 机器"),
        ("faint", "dig"),
        ("unchecked", "停止"),
        ("unchecked", "停止 机器"),
    }


@pytest.mark.parametrize("name", starters())
def test_the_starter_sets_raise_no_concern(name):
    assert check_phrases(starters()[name].commands, Lexicon()) == []


def test_in_a_grammar_only_words_that_can_be_swapped_matter():
    text = "public <a> = (pat | bat) [now] | mat five | fan (mat | van) | van now | bat (fan | pat) | dig;"
    concerns = found(check_grammar(compile_text(text).grammar, Lexicon()))
    assert {one[1:] for one in concerns if one[0] == "alike"} == {("pat", "bat")}
    assert {("start", "pat", "pat now …"), ("faint", "dig")} <= concerns


def test_the_distance_is_the_cheapest_of_all_alignments():
    rng = random.Random(0)
    for _ in range(50):
        first, second = (tuple(rng.choices(range(15), k=rng.randint(1, 5))) for _ in range(2))

        @cache
        def cheapest(i, j, first=first, second=second):
            ways = [cheapest(i - 1, j) + likeness._extra_costs(first)[i - 1]] if i else []
            ways += [cheapest(i, j - 1) + likeness._extra_costs(second)[j - 1]] if j else []
            ways += [cheapest(i - 1, j - 1) + likeness._apart(first[i - 1], second[j - 1])] if i and j else []
            return min(ways, default=0)

        expected = pytest.approx(cheapest(len(first), len(second)))
        assert likeness.distances(first, second)[-1] == likeness.distances(second, first)[-1] == expected


def test_the_command_takes_a_lexicon_and_prints_json(tmp_path, capsys):
    (tmp_path / "own.dict").write_text("Pumpe 1 14 1 11\nBombe B UH M B EH")
    assert main(["vocabulary", "Pumpe", "Bombe", "--lexicon", str(tmp_path / "own.dict"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "kind": "alike",
        "phrases": ["Pumpe", "Bombe"],
        "distance": 0,
    }
    assert main(["vocabulary"]) == main(["vocabulary", "lathe.jsgf"]) == 2


@pytest.mark.parametrize(
    ("grammar", "most"),
    [
        (LATHE, 42),
        (
            compile_text("public <a> = (a | b | c | d) (e | f) [g] (h | i | j | k | l | m | n | o);").grammar,
            40,
        ),
        (compile_text("public <a> = x* go (one | two | three)+ | " + "long " * 9 + "end;").grammar, 11),
    ],
)
def test_few_sentences_hold_each_word_five_times(grammar, most):
    sentences = Cover(grammar).sentences(5)
    counts = Counter(" ".join(sentences).split())
    assert all(grammar.slots_of(sentence.split()) is not None for sentence in sentences)
    assert min(counts[word] for word in grammar.words) >= 5
    assert len(sentences) <= most
    assert sentences == Cover(grammar).sentences(5)
    assert Cover(grammar, sentences).sentences(5) == []
    assert len(Cover(grammar, sentences[:5]).sentences(5)) <= most - 4


def test_a_word_is_prompted_beside_different_ones():
    sentences = [sentence.split() for sentence in Cover(LATHE).sentences(5)]
    for digit in ("zero", "four", "nine"):
        assert len({words[words.index(digit) - 1] for words in sentences if digit in words}) >= 3


def test_any_phrases_can_become_a_grammar():
    phrases = ["lamp on", "<b>|x;", 'say "hi” \\', "停止"]
    assert {" ".join(words) for words in compile_text(as_jsgf(phrases)).grammar.sentences_with({})} == set(
        phrases
    )
