"""What was measured, and when: a report must still make sense after the files have changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from lipwire.decoding.acceptance import DEFAULT_SENSITIVITY


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True)
class Subject:
    """Leave-one-out has no `model`. `notes` name the recordings that were not counted in full."""

    paths: list[str]
    recordings: int
    notes: list[str]
    model: str | None = None
    model_sha256: str | None = None
    sensitivity: float = DEFAULT_SENSITIVITY
    sensitivities: dict[str, float] = field(default_factory=dict)
    stop_commands: Sequence[str] = ()
    adapt: bool = True
    date: str = field(default_factory=_now)

    @property
    def common_sensitivity(self) -> float | None:
        """None if some commands were tried at another."""
        return None if self.sensitivities or self.stop_commands else self.sensitivity

    def lines(self) -> list[tuple[str, str]]:
        settings = [
            f"{self.sensitivity:g}",
            *(f"{command} at {value:g}" for command, value in self.sensitivities.items()),
            *(f"{command} as a stop" for command in self.stop_commands),
            *([] if self.adapt else ["no adaptation"]),
        ]
        model = self.model_sha256 and f"{self.model} (SHA-256 {self.model_sha256[:12]})"
        return [
            ("Model", model or "trained on all recordings but one, in turn"),
            ("Recordings", f"{self.recordings} in {', '.join(self.paths)}"),
            ("Sensitivity", "; ".join(settings)),
            ("Date", self.date),
        ]
