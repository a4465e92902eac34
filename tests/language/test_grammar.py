import itertools
import json
import random
import re

import pytest
from pydantic import ValidationError

from lipwire.errors import SettingError
from lipwire.model.grammar import Grammar
from lipwire_host.language.automaton import word_graph
from lipwire_host.language.jsgf import compile_text, read_grammar
from lipwire_host.resources import data_folder

LATHE = data_folder("models") / "lathe.jsgf"
SHORT = [words for length in range(6) for words in itertools.product("abc", repeat=length)]


def grammar_of(text):
    return compile_text(text, "g.jsgf").grammar


def random_expansion(rng, depth, loops=True):
    """The same language as JSGF and as a regular expression. Each tag is a group of its own."""
    kind = rng.choice("wssccot" + "*+" * loops) if depth else "w"
    if kind == "w":
        return rng.choice([("a", "a"), ("b", "b"), ("c", "c")] * 5 + [("<NULL>", ""), ("<VOID>", "(?!)")])
    one, first = random_expansion(rng, depth - 1, loops)
    if kind in "sc":
        two, second = random_expansion(rng, depth - 1, loops)
        mark = "|" * (kind == "c")
        return f"({one} {mark} {two})", f"(?:{first}{mark}{second})"
    if kind == "t":
        name = f"s{rng.getrandbits(40)}"
        return f"({one}) {{{name}}}", f"(?P<{name}>{first})"
    return (f"[{one}]", f"(?:{first})?") if kind == "o" else (f"({one}){kind}", f"(?:{first}){kind}")


def random_grammars(count, loops):
    for seed in range(count):
        text, pattern = random_expansion(random.Random(seed), 4, loops)
        yield grammar_of(f"public <s> = {text} | c c c;"), re.compile(f"{pattern}|ccc")


def accepts(graph, words, state=0):
    moves = {(source, word): target for source, word, target in graph.arcs}
    for word in words:
        state = moves.get((state, word))
    return state in graph.finals


def test_sentences_agree_with_regular_expressions():
    for grammar, pattern in random_grammars(60, loops=True):
        graph = word_graph(grammar)
        for words in SHORT:
            expected = bool(words and pattern.fullmatch("".join(words)))
            assert (grammar.slots_of(words) is not None) == accepts(graph, words) == expected, pattern


def test_slots_agree_with_the_groups_of_regular_expressions():
    for grammar, pattern in random_grammars(150, loops=False):
        for words in SHORT[1:]:
            if found := pattern.fullmatch("".join(words)):
                assert grammar.slots_of(words) == {k: " ".join(v) for k, v in found.groupdict().items() if v}


def test_no_two_states_of_the_word_graph_have_the_same_future():
    for grammar, _ in random_grammars(60, loops=True):
        graph = word_graph(grammar)
        moves = {(source, word): target for source, word, target in graph.arcs}
        states = {None, 0, *moves.values()}
        kinds = {state: state in graph.finals for state in states}
        for _ in states:  # Moore's refinement; None is the dead state
            kinds = {s: hash((kinds[s], *(str(kinds[moves.get((s, w))]) for w in "abc"))) for s in states}
        assert len(set(kinds.values())) == len(states)


def test_a_sentence_is_found_for_exactly_the_slots_that_one_gives():
    for grammar, _ in random_grammars(60, loops=True):
        given = [slots for words in SHORT if (slots := grammar.slots_of(words))]
        for slot, value in itertools.product(grammar.slot_names, ("a", "b", "a b", "c c")):
            found = grammar.sentence_with({slot: value})
            if found:
                assert grammar.slots_of(found)[slot] == value
            else:
                assert all(slots.get(slot) != value for slots in given)


def test_tags_fill_slots():
    lathe = read_grammar(LATHE)
    assert lathe.slots_of(["SWITCH", "Pump", "on"]) == {"device": "pump", "state": "on"}
    assert lathe.slots_of(["set", "speed", "four", "five", "zero"]) == {"action": "speed", "rpm": "4 5 0"}
    assert lathe.slots_of(["switch", "pump"]) is None
    assert lathe.sentence_with({"rpm": "4 5"}) is None
    assert Grammar.model_validate_json(lathe.model_dump_json()).slots_of(["stop"]) == {"action": "stop"}


def test_the_first_alternative_wins():
    grammar = grammar_of("public <a> = go {way=first}; public <b> = go {way=second};")
    assert grammar.slots_of(["go"]) == {"way": "first"}
    assert grammar.sentence_with({"way": "second"}) is None


def test_the_rest_of_jsgf():
    text = """#JSGF V1.0 UTF-8 en;\r\ngrammar org.demo; /** doc\r * comment */
        public <s> = /2.5/ "New York" {city = "N Y"} <demo.digits> {n} | /0/ never | /1/ 打开 灯; // note
        <digits> = (one | ONE | two) [<digits>];"""
    grammar, lines, notes = compile_text(text)
    assert lines == {"New": 4, "York": 4, "打开": 4, "灯": 4, "one": 5, "two": 5}
    assert grammar.slots_of(["new", "york", "two", "one"]) == {"city": "N Y", "n": "two one"}
    assert "weights are ignored" in notes[0]


@pytest.mark.parametrize(
    ("tag", "slots"),
    [
        *((tag, {"a": "1", "b": "2"}) for tag in ("a=1, b=2", "a = 1; b = 2;", "a=1 b=2", "a:1, b:2")),
        (' this.a = "1";\n out.b = 2; ', {"a": "1", "b": "2"}),
        ('a="1, b=2"', {"a": "1, b=2"}),
        ("a=red, green", {"a": "red, green"}),
        ("a=http://x/?y=1", {"a": "http://x/?y=1"}),
        ("1", {"card": "1"}),
        (" -2.5 ", {"card": "-2.5"}),
        ('"on"', {"card": "on"}),
        ("new game", {"card": "new game"}),
        ("", {}),
    ],
)
def test_tags_as_other_programs_write_them(tag, slots):
    assert grammar_of(f"public <s> = turn <card>; <card> = one {{{tag}}};").slots_of(["turn", "one"]) == slots


@pytest.mark.parametrize(
    ("declared", "saved", "word"),
    [
        ("ISO8859-1 de", "latin-1", "öffnen"),
        ("ISO8859-1", "utf-8", "öffnen"),
        ("Cp1252", "cp1252", "sœur"),
        ("JIS ja", "iso2022_jp", "停止"),
        ("GB2312", "gb2312", "打开灯"),
        ("UTF-16", "utf-16", "停止"),
        ("hex", "utf-8", "停止"),
    ],
)
def test_a_grammar_is_read_in_its_encoding(tmp_path, declared, saved, word):
    (path := tmp_path / "a.gram").write_bytes(f"#JSGF V1.0 {declared};\npublic <a> = {word};".encode(saved))
    assert read_grammar(path).words == (word,)


DOUBLING = "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: no rule is public"),
        ("\npublic <a> = x\npublic <b> = y;", 'line 2: <a> runs into the "=" on line 3'),
        ("public <a> = (x\n| y;", r'line 2: expected "\)" to close the "\(" of line 1'),
        ("public <a> = x | ;", "expected a word"),
        ("public <a> = x, y;", "separated by |"),
        ("public <a> = x \uff5c y;", "U.FF5C"),
        ("public <a> =\n<Digit>; <digit> = x;", "line 2: there is no rule <Digit>. Correct it to <digit>"),
        ("public <a> = x;\n<a> = y;", "line 2: <a> is defined already"),
        ("public <\x1b> = x;", "U.001B"),
        ("import <b.*>;", "imports are not read"),
        ("public <a> = x |\n<a> y;", "line 2: <a> contains itself"),
        ("public <a> = x <a>;", "no sentence"),
        ("public <a> = <NULL>;", "no sentence"),
        ("public <a> = x {out.x = rules.y};", "Scripts are not run"),
        ("public <a> = x {this.all = this.all.concat($.$value);};", "Scripts are not run"),
        ("public <a> = x {a, b};", "a tag is"),
        ("public <a> = x {a=};", "a tag is"),
        ("public <a> = _ignore;", "cannot be a word"),
        ("public <a> = x; /* open", "comment is not closed"),
        ("public <a> = " + "(" * 5000, "nested"),
        ("public <a> = x" + "+" * 5000 + ";", "nested"),
        ("public <a> = <r0>; <r40> = x;" + DOUBLING, "past its limit"),
        ("public <a> = (x | y)* x" + " (x | y)" * 30 + ";", "the limit is 2000"),
        ("public <a> =" + " x" * 2001 + ";", "2001 places"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(SettingError, match=r"^g\.jsgf, line \d+: ") as caught:
        grammar_of(text)
    assert re.search(message.replace("|", r"\|"), str(caught.value))


def test_mangled_grammars_are_read_or_refused():
    rng, good, read = random.Random(0), LATHE.read_text(), 0
    pieces = [*'<>{}()[]|;=*+/"\\#\0\n ', "<digit>", "<speed>", "<VOID>", "/*", "public", "\ud800", "é"]
    for _ in range(600):
        text = good
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :]
        try:
            grammar = grammar_of(text)
        except SettingError as error:
            assert re.fullmatch(r"g\.jsgf, line \d+: .*", str(error))
        else:
            assert grammar.slots_of(grammar.sentence_with({})) is not None
            read += 1
    assert read > 20


@pytest.mark.parametrize(
    "arc", [(0, 1, 1, []), (0, 1, 0, [1]), (0, 1, None, [0]), (1, 0, 0, []), (-1, 1, 0, [])]
)
def test_a_damaged_automaton_is_refused(arc):
    with pytest.raises(ValidationError):
        Grammar(words=["go"], tags=[("slot", None)], arcs=[arc])


def test_sentences_are_listed_once_each_and_shortest_first():
    for grammar, _ in random_grammars(40, loops=True):
        for wanted in ({}, *({slot: "*"} for slot in grammar.slot_names)):
            listed = list(itertools.takewhile(lambda words: len(words) < 6, grammar.sentences_with(wanted)))
            given = {words: slots for words in SHORT if (slots := grammar.slots_of(words)) is not None}
            assert sorted(listed) == sorted(
                words for words, slots in given.items() if wanted.keys() <= slots.keys()
            )
            assert listed == sorted(listed, key=len)


def test_tags_take_no_room_in_the_word_graph():
    words = " | ".join(f"w{number} {{n={number}}}" for number in range(900))
    assert len(word_graph(grammar_of(f"public <a> = <b> <b>; <b> = {words};")).arcs) == 1800


def test_the_manuals_grammar_gives_the_slots_that_it_shows():
    manual = (LATHE.parents[1] / "docs" / "grammars.md").read_text()
    grammar = grammar_of(re.search(r"```jsgf\n(.*?)```", manual, re.DOTALL)[1])
    shown = re.findall(r"^\| ([a-z ]+) \| `(\{.*\})` \|$", manual, re.MULTILINE)
    assert len(shown) == 2
    assert all(grammar.slots_of(sentence.split()) == json.loads(slots) for sentence, slots in shown)
