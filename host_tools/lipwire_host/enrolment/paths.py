"""Paths as people paste them into a form, where no shell tidies them up."""

from os.path import expanduser
from urllib.parse import urlsplit
from urllib.request import url2pathname

QUOTES = ('""', "''", "“”", "‘’")  # noqa: RUF001


def typed_path(text: str) -> str:
    """Without quotes around it, `file://`, or `~`. Other text, such as a camera's number, stays as it is."""
    text = text.strip()
    if len(text) > 1 and text[0] + text[-1] in QUOTES:
        text = text[1:-1]
    elif text.startswith(("/", "~")):
        text = text.replace("\\ ", " ")  # as a file that is dragged into a terminal is spelt
    if text.lower().startswith("file://"):
        return url2pathname(
            urlsplit(text.replace("[", "%5B").replace("]", "%5D"), allow_fragments=False).path
        )
    return expanduser(text)  # noqa: PTH111 (Path would spoil a URL, and raises on an unknown user)
