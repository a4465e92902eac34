"""The fields of a form: what was edited in them, and refusals that know which one they are about."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lipwire.errors import LipwireError, SettingError
from lipwire_host.project.merging import ConflictError


class Edited(NamedTuple):
    shown: str
    typed: str


class FieldError(SettingError):
    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class ChangedElsewhereError(FieldError):
    """The user has now been told of `current`, so a second save may replace it."""

    def __init__(self, message: str, field: str, current: str) -> None:
        super().__init__(message, field)
        self.current = current


@contextmanager
def merging_into(field: str, current: str) -> Iterator[None]:
    """A conflict within the block is with the `current` text of `field`, which was changed elsewhere."""
    try:
        yield
    except ConflictError:
        raise ChangedElsewhereError(
            f"The same lines of the {field} were changed elsewhere while this page was open. "
            "Save again to replace that version with yours.",
            field,
            current,
        ) from None


@contextmanager
def about(field: str) -> Iterator[None]:
    """Bad input within the block is about `field`, unless it names a field itself."""
    try:
        yield
    except FieldError:
        raise
    except LipwireError as error:
        raise FieldError(str(error), field) from error
