"""The order of the checks. Those that need the camera, the pins or the speaker pause the service."""

from collections.abc import Callable, Iterable, Iterator

from lipwire.agent import layout, releases, units
from lipwire.agent.doctor import board, outputs
from lipwire.agent.doctor.camera import check_camera
from lipwire.agent.doctor.redaction import private_words, redact
from lipwire.agent.reports import Finding, problems_of
from lipwire.errors import LipwireError
from lipwire.service.config.schema import Config, Feedback, ReceiverConfig
from lipwire.service.notices import describe


def examine_device() -> Iterator[tuple[Finding, str]]:
    """Each finding as it is made, and its detail as a bug report may show it."""
    with units.locked() as lock:
        units.refuse_while_on()
        release = releases.at(layout.CURRENT)
        config = _config_of(release)
        private = private_words(config)

        def attempt(
            name: str, check: Callable[[], Finding | Iterable[Finding]]
        ) -> Iterator[tuple[Finding, str]]:
            for finding in _findings_of(name, check):
                yield finding, redact(finding.detail, private)

        yield from attempt("system", board.describe_system)
        yield from attempt("service", lambda: check_service(release))
        yield from attempt("cpu", board.check_cpu)
        yield from attempt("memory", board.check_memory)
        with units.service_paused(lock):
            if not isinstance(config, ReceiverConfig):
                yield from attempt("camera", lambda: check_camera(config))
            yield from attempt("speaker", lambda: _check_speaker(config))
            yield from attempt("pins", lambda: outputs.check_pins(config))
    yield from attempt("boot", board.check_pin_release)
    yield from attempt("broker", lambda: outputs.check_broker(config))
    yield from attempt("power", board.check_power)
    yield from attempt("heat", board.check_temperature)
    yield from attempt("storage", board.check_storage)


def _findings_of(name: str, check: Callable[[], Finding | Iterable[Finding]]) -> Iterator[Finding]:
    """On new hardware any library may fail in a new way. That is a finding, and the other checks go on."""
    try:
        found = check()
        yield from [found] if isinstance(found, Finding) else found
    except Exception as error:
        yield Finding.of(name, f"The check broke ({describe(error)})", problem="Please report this.")


def _check_speaker(config: Config | None) -> Finding:
    speaks = bool(config and any(rule.say or rule.play for rule in config.commands.values()))
    if isinstance(config, ReceiverConfig):
        return outputs.check_speaker(Feedback(tones=False, speaker=config.feedback.speaker), speaks=speaks)
    return outputs.check_speaker(config.feedback if config else Feedback(), speaks=speaks)


def _config_of(release: releases.Release | None) -> Config | None:
    try:
        return release.config() if release else None
    except LipwireError:  # `check_service` reports the damage
        return None


def check_service(release: releases.Release | None) -> Finding:
    if release is None:
        return Finding.of("service", "No release is installed", problem="Run lipwire flash.")
    try:
        release.verify()
    except LipwireError as error:
        return Finding.of("service", "Its files are damaged", problem=str(error))
    status = units.status()
    if status and (problems := problems_of(status)):
        return Finding.of("service", f"Release {release.name} is running", problem=" ".join(problems))
    if status and status["healthy"]:
        return Finding.of("service", f"Release {release.name} is healthy")
    cause = (status.get("fault") or "not ready") if status else f"not running: {units.last_error()}"
    return Finding.of(
        "service", f"Release {release.name}: {cause}", problem="Fix what fails below, or roll back."
    )
