"""A refused form is answered with a redirect, so that a reload sends nothing twice. Its text waits here."""

import secrets
from collections import deque
from dataclasses import dataclass, field

from flask import current_app, request
from werkzeug.datastructures import MultiDict

from lipwire.errors import LipwireError
from lipwire_host.project.fields import ChangedElsewhereError, FieldError

KEPT_REFUSALS = 50


@dataclass(frozen=True)
class Refusal:
    """Without an `error`, nothing was refused."""

    error: LipwireError | None = None
    form: MultiDict[str, str] = field(default_factory=MultiDict)

    def marks(self, name: str) -> bool:
        return isinstance(self.error, FieldError) and self.error.field == name

    def ticked(self, name: str, default: bool) -> bool:
        """An empty box is not sent, so the form lists its boxes as "boxes"."""
        return name in self.form if name in self.form.getlist("boxes") else default

    def shown(self, name: str, before: str) -> str:
        """What the user last saw stored for a field, which held `before` when the form was loaded."""
        error = self.error
        return error.current if isinstance(error, ChangedElsewhereError) and self.marks(name) else before


class Refusals:
    def __init__(self) -> None:
        self._kept: deque[tuple[str, Refusal]] = deque(maxlen=KEPT_REFUSALS)

    def keep(self, error: LipwireError, form: MultiDict[str, str]) -> str:
        """Returns the value for `?refused=`."""
        typed = MultiDict([(name, text) for name, text in form.items(multi=True) if name != "password"])
        self._kept.append((token := secrets.token_hex(4), Refusal(error.with_traceback(None), typed)))
        return token

    def find(self, token: str) -> Refusal:
        return dict(self._kept.copy()).get(token, Refusal())


def refused() -> Refusal:
    """What led to the page that is being shown."""
    refusals: Refusals = current_app.extensions["refusals"]
    return refusals.find(request.args.get("refused", ""))
