"""Notices as lines on standard output."""

import json
import os
from collections.abc import Callable
from functools import partial

from lipwire.journal import clock
from lipwire.service.notices import Notice
from lipwire.service.outputs.worker import Worker
from lipwire.text import printable

STANDARD_OUTPUT = 1


def as_json(notice: Notice) -> str:
    return json.dumps({"event": notice.kind, **notice.details, **clock.stamp()}, ensure_ascii=False)


class Console:
    def __init__(self, line_for: Callable[[Notice], str] = as_json) -> None:
        self._line_for = line_for
        # A closed pipe leaves nobody to tell.
        self._worker = Worker("console", on_error=lambda _: None)

    def tell(self, notice: Notice) -> None:
        # Not sys.stdout: a thread stuck on a full pipe would hold its lock, and Python could not exit.
        self._worker.post(
            partial(os.write, STANDARD_OUTPUT, f"{printable(self._line_for(notice))}\n".encode())
        )

    def close(self) -> None:
        self._worker.close()
