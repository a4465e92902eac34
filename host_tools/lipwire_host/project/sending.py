"""Sends a project to its device, and tells how the device then says that it is doing."""

import time
from typing import NamedTuple

from lipwire.agent.reports import problems_of
from lipwire.agent.wire import Fields, Report
from lipwire.errors import DeviceError
from lipwire.service.config.reading import read_toml
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.plan import blaming
from lipwire_host.comparison import WorseModelError
from lipwire_host.project.desktop import headset_part, write_desktop_file
from lipwire_host.project.folder import Project
from lipwire_host.project.wire_terms import in_form_terms
from lipwire_host.remote.flash import send_release
from lipwire_host.remote.health import status
from lipwire_host.remote.release import draft_release
from lipwire_host.remote.replacing import ADVICE, FlashOptions, examples_beside
from lipwire_host.remote.ssh import check_target

# A service that has just started may still be connecting to its broker.
SETTLING_SECONDS, ASK_EVERY_SECONDS = 6, 1


class Parts(NamedTuple):
    """A sentence for each part of the device that the configuration uses."""

    working: list[str]
    failing: list[str]


def send_project(
    project: Project, report: Report, sudo_password: str | None = None, accept_worse: bool = False
) -> str:
    """Raises DeviceError too if the device runs the release, but a part of it does not work."""
    device, config = project.settings().device, project.wiring.config()
    stored = read_toml(project.wiring.path)
    check_target(device)
    options = FlashOptions(examples=examples_beside(project.wiring.path), accept_worse=accept_worse)
    try:
        with in_form_terms():
            report("Checking the model and the configuration")
            draft = draft_release(project.model_path, project.wiring.path, settings=headset_part(stored))
            send_release(device, draft, report, sudo_password, options)
    except WorseModelError as error:
        raise WorseModelError(
            str(error).replace(ADVICE, 'To send it, tick "Even if it is worse".')
        ) from error
    to_do = write_desktop_file(project, stored, config)
    report("Asking the device how it is doing")
    working, failing = _settled_parts(device, config)
    details = " ".join([*failing, *working, to_do]).strip()
    if failing:
        raise DeviceError(f"Sent, but not all is well on {device}. {details}")
    return f"Sent. {device} is running your commands. {details}"


def _settled_parts(device: str, config: HeadsetConfig) -> Parts:
    deadline = time.monotonic() + SETTLING_SECONDS
    while True:
        with blaming("Sent, but the device did not say how it is doing"):
            parts = parts_of(status(device)["service"], config)
        if not parts.failing or time.monotonic() > deadline:
            return parts
        time.sleep(ASK_EVERY_SECONDS)


def parts_of(service: Fields | None, config: HeadsetConfig) -> Parts:
    """`service` is its own status, whose problems include those of the speaker and the microphone."""
    if not service:
        return Parts([], ["Its service is not running. Run lipwire doctor on it."])
    working, failing = parts = Parts([], [])
    if service["ready"]:
        working.append(f"The camera gives {service['fps']:.0f} frames a second.")
    else:
        advice = "Put the headset on." if service["operational"] else "Run lipwire doctor on it."
        failing.append(f'It reports "{service["fault"] or "starting"}", so no command counts yet. {advice}')
    if service["broker"]:
        working.append("The broker is connected.")
    elif config.mqtt:
        failing.append(
            f"It cannot reach the broker at {config.mqtt.url}, so no command is delivered there. "
            "Check that the broker is running, and that this is its address as the headset sees it."
        )
    if service["sound"] and config.feedback.tones:
        working.append("Its sound works.")
    if service["microphone"]:
        working.append("Its microphone works.")
    failing += problems_of(service)
    return parts
