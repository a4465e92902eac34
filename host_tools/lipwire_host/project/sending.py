"""Sends a project to its device, and tells how the device then says that it is doing."""

import time
from collections.abc import Iterator

from lipwire.agent.reports import problems_of
from lipwire.agent.wire import Fields, Report
from lipwire.errors import DeviceError
from lipwire.service.config.schema import HeadsetConfig
from lipwire_host.project.folder import Project
from lipwire_host.project.wire_terms import in_form_terms
from lipwire_host.remote.flash import flash
from lipwire_host.remote.health import status

# A service that has just started may still be connecting to its broker.
SETTLING_SECONDS, ASK_EVERY_SECONDS = 6, 1


def send_project(project: Project, report: Report, sudo_password: str | None = None) -> str:
    """Returns the good news. Raises DeviceError if the device runs the release but a part does not work."""
    device, config = project.settings().device, project.wiring.config()
    hears = bool(project.settings().microphone) and config.microphone.use
    with in_form_terms(config.commands):
        flash(device, project.model_path, project.wiring.path, report, sudo_password)
    report("Asking the device how it is doing")
    deadline = time.monotonic() + SETTLING_SECONDS
    while True:
        try:
            service = status(device)["service"]
        except DeviceError as error:
            raise DeviceError(f"Sent, but {device} did not say how it is doing. {error}") from error
        parts = list(parts_of(service, config, hears))
        working, failing = (
            " ".join(text for works, text in parts if works is side) for side in (True, False)
        )
        if not failing:
            return f"Sent. {device} is running your commands. {working}"
        if time.monotonic() > deadline:
            raise DeviceError(f"Sent, but not all is well on {device}. {failing} {working}".strip())
        time.sleep(ASK_EVERY_SECONDS)


def parts_of(service: Fields | None, config: HeadsetConfig, hears: bool) -> Iterator[tuple[bool, str]]:
    """For each part that the configuration uses: whether it works, and a sentence about it."""
    if not service:
        yield False, "Its service is not running. Run lipwire doctor on it."
        return
    yield from ((False, problem) for problem in problems_of(service))
    if service["ready"]:
        yield True, f"The camera gives {service['fps']:.0f} frames a second."
    elif service["healthy"]:
        yield False, f'The camera reports "{service["fault"]}", so no command counts yet. Put the headset on.'
    else:
        yield False, f'It reports "{service["fault"]}", so no command counts. Run lipwire doctor on it.'
    if config.mqtt and service["broker"]:
        yield True, "The broker is connected."
    elif config.mqtt:
        yield (
            False,
            (
                f"It cannot reach the broker at {config.mqtt.url}, so no command is delivered there. "
                "Check the address, and that the broker is running."
            ),
        )
    if service["sound"]:
        yield True, "Its sound works."
    elif any(rule.say or rule.play for rule in config.commands.values()):
        yield False, "It has no sound, so nothing is said aloud. Connect a speaker or an earpiece."
    elif config.feedback.tones:
        yield True, "It has no sound, so you will hear no tones."
    if hears and not service["microphone"]:
        yield False, "Its microphone gives nothing, so it only reads the lips. Connect the microphone."
