"""A JSGF grammar, compiled to the automaton that a model carries."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import NamedTuple

from lipwire.errors import SettingError
from lipwire.model.grammar import (
    END,
    MAX_ARCS,
    MAX_SLOTS,
    MAX_TAGS,
    MAX_WORDS,
    START,
    Arc,
    Grammar,
    Tag,
    steps_from,
)
from lipwire.names import name_key
from lipwire.text import read_text
from lipwire_host.language.automaton import word_graph
from lipwire_host.language.syntax import Node, Rules, parse_rules

MAX_GRAMMAR_BYTES = 64 * 1024
DECLARED_ENCODING = re.compile(rb"\s*#JSGF[ \t]+\S+[ \t]+([\w.-]+)", re.IGNORECASE)
JAVA_ENCODINGS = {"JIS": "iso2022_jp", "MS1252": "cp1252", "WINDOWS-31J": "cp932", "MACROMAN": "mac_roman"}
MAX_DEPTH = 200
MAX_EXPANSIONS = 10 * MAX_ARCS
WEIGHTS_IGNORED = "The grammar's weights are ignored: only the lips decide between alternatives."


class Compiled(NamedTuple):
    grammar: Grammar
    word_lines: dict[str, int]  # where each of `grammar.words` first stands
    notes: tuple[str, ...]


def read_grammar(path: Path) -> Grammar:
    return compile_file(path).grammar


def compile_file(path: Path) -> Compiled:
    return compile_text(grammar_text(path), str(path))


def grammar_text(path: Path) -> str:
    return read_text(path, MAX_GRAMMAR_BYTES, SettingError, _encoding_of)


def _encoding_of(content: bytes) -> str:
    """The header's, unless the text is good UTF-8: editors save that, whatever a copied header says."""
    declared = DECLARED_ENCODING.match(content)
    if declared and re.search("[\ufffd\x1b]", content.decode(errors="replace")):  # JIS has escapes
        with suppress(LookupError, UnicodeError):
            name = JAVA_ENCODINGS.get(declared[1].decode().upper(), declared[1].decode())
            if "#JSGF".encode(name) == b"#JSGF":
                return name
    return json.detect_encoding(content)


def compile_text(text: str, source: str = "The grammar") -> Compiled:
    """`source` is what errors call the text. A grammar too large for the decoder is refused here."""
    if len(text.encode(errors="replace")) > MAX_GRAMMAR_BYTES:
        raise SettingError(f"{source} is larger than {MAX_GRAMMAR_BYTES // 1024} KiB. Shorten it.")
    rules = parse_rules(text, source)
    for reference in rules.references:
        if reference.text not in rules.bodies:
            known = {name.lower(): name for name in (*rules.bodies, "NULL", "VOID")}
            near = get_close_matches(reference.text.lower(), known, 1)
            advice = f"Correct it to <{known[near[0]]}>, or define it" if near else "Define it"
            raise rules.error(reference.line, f"there is no rule <{reference.text}>. {advice}")
    if not rules.public:
        line = min((body.line for body in rules.bodies.values()), default=1)
        raise rules.error(line, 'no rule is public. Write "public" before each rule that is a whole sentence')
    compiled = _assemble(rules, _useful(_Expander(rules).expand()))
    try:
        word_graph(compiled.grammar)
    except SettingError as error:
        raise rules.error(rules.public[0].line, str(error).rstrip(".")) from error
    return compiled


def as_jsgf(phrases: Iterable[str]) -> str:
    """A grammar whose sentences are these phrases."""
    tokens = (
        phrase
        if re.fullmatch(r"[\w ']+", phrase)
        else json.dumps(phrase, ensure_ascii=False).replace("”", "\\”")
        for phrase in phrases
    )
    return "#JSGF V1.0;\ngrammar commands;\n\npublic <command> = " + "\n    | ".join(tokens) + ";\n"


class _Step(NamedTuple):
    source: int
    target: int
    word: str | None = None
    tags: tuple[Tag, ...] = ()


class _Expander:
    """Writes every rule out where it is used. Steps are made in the order of the text."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._steps: list[_Step] = []
        self._states = count(END + 1)
        self._expansions = count()
        self._open_rules: dict[str, int] = {}
        self._entries: dict[tuple[str, int, tuple[Tag, ...]], int] = {}
        self._slots: dict[str, str] = {}

    def expand(self) -> list[_Step]:
        for sentence in self._rules.public:
            self._sentence = sentence
            self._join(sentence, START, END, (), 0)
        return self._steps

    def _join(self, node: Node, source: int, target: int, listening: tuple[Tag, ...], depth: int) -> None:
        """Lead from `source` to `target` through `node`, whose words go to the `listening` slots."""
        if len(self._steps) >= MAX_ARCS - MAX_DEPTH or next(self._expansions) > MAX_EXPANSIONS:
            raise self._rules.error(
                self._sentence.line,
                f"with every rule written out, <{self._sentence.text}> takes the grammar past its limit of "
                f"about {MAX_ARCS} words and brackets. Use fewer or shorter rules",
            )
        if depth > MAX_DEPTH:
            raise self._rules.error(node.line, "rules, brackets and tags are nested too deeply. Flatten them")
        depth += 1
        if node.kind == "word":
            self._steps.append(_Step(source, target, name_key(node.text), listening))
        elif node.kind == "choice":
            for part in node.parts:
                self._join(part, source, target, listening, depth)
        elif node.kind == "sequence":
            stops = [source, *(next(self._states) for _ in node.parts[1:]), target]
            for number, part in enumerate(node.parts):
                self._join(part, stops[number], stops[number + 1], listening, depth)
            if not node.parts:
                self._steps.append(_Step(source, target))
        elif node.kind == "repeat":
            before, after = next(self._states), next(self._states)
            self._steps += [_Step(source, before), _Step(after, before), _Step(after, target)]
            self._join(node.parts[0], before, after, listening, depth)
        elif node.tag is None:
            self._steps.append(_Step(source, self._entry(node, target, listening, depth)))
        else:
            tag = Tag(self._slots.setdefault(name_key(node.tag.slot), node.tag.slot), node.tag.value)
            if len(self._slots) > MAX_SLOTS:
                raise self._rules.error(node.line, f"there are more than {MAX_SLOTS} slots. Use fewer")
            if tag.value is None:
                self._join(node.parts[0], source, target, tuple(dict.fromkeys((*listening, tag))), depth)
            else:
                self._steps.append(_Step(after := next(self._states), target, None, (tag,)))
                self._join(node.parts[0], source, after, listening, depth)

    def _entry(self, reference: Node, target: int, listening: tuple[Tag, ...], depth: int) -> int:
        """The state where a rule begins. One that ends by naming itself goes back there."""
        name = reference.text
        if self._open_rules.get(name, target) != target:
            raise self._rules.error(
                reference.line, f"<{name}> contains itself, and not as its last part. Repeat with + or *"
            )
        key = (name, target, listening)
        if key not in self._entries:
            self._entries[key] = next(self._states)
            outer = self._open_rules
            self._open_rules = outer | {name: target}
            self._join(self._rules.bodies[name], self._entries[key], target, listening, depth)
            self._open_rules = outer
        return self._entries[key]


def _useful(steps: list[_Step]) -> list[_Step]:
    """Without what <VOID> cuts off."""
    reached = steps_from([START], ((step.source, step.target) for step in steps))
    ending = steps_from([END], ((step.target, step.source) for step in steps))
    return [step for step in steps if step.source in reached and step.target in ending]


def _assemble(rules: Rules, steps: list[_Step]) -> Compiled:
    used = {step.word for step in steps}
    first: dict[str, Node] = {}
    for node in rules.words:
        if name_key(node.text) in used:
            first.setdefault(name_key(node.text), node)
            if len(first) > MAX_WORDS:
                raise rules.error(node.line, f"there are more than {MAX_WORDS} different words. Use fewer")
    if not first:
        raise rules.error(rules.public[0].line, "no sentence with a word in it can be completed. Add one")
    words: dict[str | None, int] = {key: number for number, key in enumerate(first)}
    tags = {tag: number for number, tag in enumerate(dict.fromkeys(t for step in steps for t in step.tags))}
    if len(tags) > MAX_TAGS:
        raise rules.error(rules.public[0].line, f"there are more than {MAX_TAGS} different tags. Use fewer")
    states = {START: START, END: END}
    arcs = tuple(
        Arc(
            states.setdefault(step.source, len(states)),
            states.setdefault(step.target, len(states)),
            words.get(step.word),
            tuple(tags[tag] for tag in step.tags),
        )
        for step in steps
    )
    return Compiled(
        Grammar(words=tuple(node.text for node in first.values()), tags=tuple(tags), arcs=arcs),
        {node.text: node.line for node in first.values()},
        (WEIGHTS_IGNORED,) if rules.weighted else (),
    )
