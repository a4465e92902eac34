"""What the text of a JSGF tag sets. The standard leaves that to each program."""

import re

from lipwire.model.grammar import Tag
from lipwire.names import name_key

SLOT = r"(?:(?:this|out|\$)\.)?([^\s\d=:;,&.\"'][^\s=:;,&.]*+)"
QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”"""
# A value ends where the next setting begins.
SETTING = re.compile(
    rf"{SLOT} ?[=:] ?({QUOTED}|.+?) ?(?:;? ?$|(?:[,;&] ?| )(?={SLOT} ?=)|[,;] ?(?={SLOT} ?:))"
)
SCRIPT = re.compile(r"\$(?!\d)|\b(?:this|out|rules)\.|\w\(")


def tags_of(text: str, rule: str) -> list[Tag] | None:
    """None if it is a script, or unclear. A bare value, such as {1}, sets a slot named as its `rule`."""
    text = " ".join(text.split())
    if _is_name(text):
        return [Tag(text, None)]
    if re.fullmatch(QUOTED, text) or (text and not re.search(r"[=;,]|^[^\W\d][\w-]* ?:", text)):
        value = _value(text)
        return [Tag(re.sub(r"^(?=\d)|[^\w-]", "_", rule), value)] if value else None
    tags, at = [], 0
    while at < len(text):
        found = SETTING.match(text, at)
        if not found or not _is_name(found[1]) or not (value := _value(found[2])):
            return None
        tags.append(Tag(found[1], value))
        at = found.end()
    return tags


def _is_name(text: str) -> bool:
    return text.replace("-", "_").isidentifier()


def _value(text: str) -> str | None:
    if re.fullmatch(QUOTED, text):
        return text[1:-1].strip() if name_key(text[1:-1]) else None
    return None if SCRIPT.search(text) or not name_key(text) else text
