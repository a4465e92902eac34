"""The text of a JSGF 1.0 grammar, as a tree for each rule."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lipwire.errors import SettingError
from lipwire.model.grammar import MAX_TEXT_LENGTH, Tag, is_one_word
from lipwire.names import DECOY, name_key
from lipwire_host.language.tags import tags_of

MAX_NESTING = 40
MAX_TAG_LENGTH = 1000

LEXEME = re.compile(
    r"""(?P<blank>\s+ | //[^\n]* | /\*.*?\*/ | \#JSGF\b[^;\n]*;?)
      | <[ ]*(?P<rule>[^<>\s]+)[ ]*>
      | \{(?P<tag>(?:[^\\{}]|\\.)*+)\}
      | ["“](?P<quoted>(?:[^\\"”\n]|\\.)*+)["”]
      | /[ ]*(?P<weight>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]+)?)f?[ ]*/
      | (?P<mark>[;=|*+()\[\]])
      | (?P<word>[^\s;=|*+()\[\]<>{}"“”/\#,]+)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
STRAY = {
    "/": "a comment is not closed by */, or a weight is not a number between slashes",
    "<": "a rule's name must stand between < and >, without spaces",
    "{": "a tag is not closed by }",
    '"': "a quotation is not closed on its line",
    "#": "comments begin with //, not #",
    ",": "alternatives are separated by |, not by commas",
}
CLOSERS = {"(": ")", "[": "]"}


class Lexeme(NamedTuple):
    kind: str
    text: str
    line: int


@dataclass(frozen=True)
class Node:
    """A sequence of nothing is <NULL>, and a choice of nothing <VOID>."""

    kind: Literal["word", "rule", "sequence", "choice", "repeat", "tagged"]
    line: int
    parts: tuple["Node", ...] = ()
    text: str = ""
    tag: Tag | None = None


@dataclass
class Rules:
    source: str
    name: str = ""
    bodies: dict[str, Node] = field(default_factory=dict)
    public: list[Node] = field(default_factory=list)
    references: list[Node] = field(default_factory=list)
    words: list[Node] = field(default_factory=list)
    weighted: bool = False

    def error(self, line: int, problem: str) -> SettingError:
        return SettingError(f"{self.source}, line {line}: {problem}.")


def parse_rules(text: str, source: str) -> Rules:
    return _Parser(re.sub(r"\r\n?", "\n", text), Rules(source)).parse()


class _Parser:
    def __init__(self, text: str, rules: Rules) -> None:
        self._rules = rules
        self._rule_name = ""
        self._lexemes = self._scan(text)
        self._next = self._last = next(self._lexemes)

    def parse(self) -> Rules:
        if self._keyword("grammar"):
            self._rules.name = self._expect("word", "the grammar's name").text
            self._expect(";", '";" after the grammar\'s name')
        while self._next.kind != "end":
            if self._keyword("import"):
                raise self._rules.error(
                    self._last.line, "imports are not read. Copy the rules into this file"
                )
            self._rule()
        return self._rules

    def _rule(self) -> None:
        public = self._keyword("public")
        _, name, line = self._expect("rule", 'a rule, such as "public <light> = light (on | off);"')
        if name in self._rules.bodies or name in ("NULL", "VOID"):
            raise self._rules.error(line, f"<{name}> is defined already. Join the two with |, or rename one")
        self._rule_name = name
        self._expect("=", f'"=" after <{name}>')
        self._rules.bodies[name] = self._choice(0)
        if self._next.kind == "=":
            raise self._rules.error(
                line, f'<{name}> runs into the "=" on line {self._next.line}. End it with ";"'
            )
        self._expect(";", f'";" at the end of <{name}>')
        if public:
            self._rules.public.append(Node("rule", line, text=name))

    def _choice(self, depth: int) -> Node:
        line, options = self._next.line, []
        if depth > MAX_NESTING:
            raise self._rules.error(line, f"brackets are nested more than {MAX_NESTING} deep. Flatten them")
        while True:
            weight = self._accept("weight")
            self._rules.weighted |= weight is not None
            items = [self._item(depth)]
            while self._next.kind in ("word", "quoted", "rule", *CLOSERS):
                items.append(self._item(depth))
            if weight is None or float(weight.text) > 0:  # in JSGF, a weight of zero switches off
                options.append(Node("sequence", items[0].line, tuple(items)))
            if not self._accept("|"):
                return Node("choice", line, tuple(options))

    def _item(self, depth: int) -> Node:
        node = self._atom(depth)
        while self._next.kind in ("*", "+", "tag"):
            kind, text, line = self._take()
            if kind == "tag":
                for tag in self._tags(text, line):
                    node = Node("tagged", line, (node,), tag=tag)
            else:
                node = Node("repeat", line, (node,))
                node = _optional(node) if kind == "*" else node
        return node

    def _atom(self, depth: int) -> Node:
        if self._next.kind in CLOSERS:
            opener, _, line = self._take()
            inner = self._choice(depth + 1)
            self._expect(CLOSERS[opener], f'"{CLOSERS[opener]}" to close the "{opener}" of line {line}')
            return _optional(inner) if opener == "[" else inner
        if reference := self._accept("rule"):
            if reference.text in ("NULL", "VOID"):
                return Node("sequence" if reference.text == "NULL" else "choice", reference.line)
            name = reference.text
            for owner in (self._rules.name, self._rules.name.rpartition(".")[2]):
                name = name.removeprefix(owner + ".")
            self._rules.references.append(Node("rule", reference.line, text=name))
            return self._rules.references[-1]
        _, text, line = self._accept("quoted") or self._expect("word", "a word, a <rule> or a bracket")
        words = tuple(Node("word", line, text=word) for word in text.split())
        if not words or not all(is_one_word(word.text) and name_key(word.text) != DECOY for word in words):
            raise self._rules.error(line, f'"{text}" cannot be a word. Remove it')
        self._rules.words += words
        return Node("sequence", line, words)

    def _tags(self, text: str, line: int) -> list[Tag]:
        if len(text) > MAX_TAG_LENGTH or (tags := tags_of(text, self._rule_name)) is None:
            raise self._rules.error(
                line, "a tag is {slot}, {slot=value, other=value} or a value such as {1}. Scripts are not run"
            )
        return [Tag(self._plain(slot, line), value and self._plain(value, line)) for slot, value in tags]

    def _plain(self, text: str, line: int) -> str:
        if len(text) > MAX_TEXT_LENGTH:
            raise self._rules.error(line, f'"{text[:20]}…" is over {MAX_TEXT_LENGTH} characters. Shorten it')
        for character in text:
            # Persian and Indic spelling needs the two joiners.
            hidden = unicodedata.category(character) in ("Cc", "Cf", "Cs") and character not in "\u200c\u200d"
            wide_mark = not character.isascii() and unicodedata.normalize("NFKC", character) in ";=|()[]<>{},"
            if hidden or wide_mark:
                raise self._rules.error(
                    line, f"U+{ord(character):04X} is invisible or only looks like a mark of JSGF. Retype it"
                )
        return text

    def _scan(self, text: str) -> Iterator[Lexeme]:
        at, line, last_line = 0, 1, 1
        while at < len(text):
            found = LEXEME.match(text, at)
            if not found or not found.lastgroup:
                raise self._rules.error(line, STRAY.get(text[at], f'"{text[at]}" has no partner. Remove it'))
            kind, content = found.lastgroup, found[found.lastgroup]
            if kind in ("tag", "quoted"):
                content = re.sub(r"\\(.)", r"\1", content)
            if kind != "blank":
                for part in content.split():  # now, so that no message repeats what cannot be shown
                    self._plain(part, line)
                yield Lexeme(content if kind == "mark" else kind, content, last_line := line)
            at, line = found.end(), line + found[0].count("\n")
        yield Lexeme("end", "", last_line)

    def _take(self) -> Lexeme:
        self._last, self._next = self._next, next(self._lexemes, self._next)
        return self._last

    def _accept(self, kind: str) -> Lexeme | None:
        return self._take() if self._next.kind == kind else None

    def _keyword(self, word: str) -> bool:
        return self._next.text.lower() == word and self._accept("word") is not None

    def _expect(self, kind: str, wanted: str) -> Lexeme:
        if self._next.kind != kind:
            shapes = {"end": "the end of the text", "rule": "<%s>", "tag": "the tag {%s}", "weight": "/%s/"}
            found = shapes.get(self._next.kind, '"%s"').replace("%s", " ".join(self._next.text[:40].split()))
            raise self._rules.error(self._next.line, f"expected {wanted}, but found {found}")
        return self._take()


def _optional(node: Node) -> Node:
    return Node("choice", node.line, (node, Node("sequence", node.line)))
