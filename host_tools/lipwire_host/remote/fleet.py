"""Many devices from one inventory file."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from lipwire.agent.wire import Report
from lipwire.errors import DeviceError, LipwireError, SettingError
from lipwire.names import name_key
from lipwire.service.config.evidence import check_receiver_evidence
from lipwire.service.config.reading import key_path, read_toml, validate
from lipwire.service.config.schema import HeadsetConfig, ReceiverConfig, Table
from lipwire.service.config.values import File, Name
from lipwire.service.plan import blaming
from lipwire_host.remote.flash import adopt_key, reporting_interrupt, send_release
from lipwire_host.remote.release import Draft, draft_release
from lipwire_host.remote.replacing import DEFAULT_OPTIONS, FlashOptions, examples_beside
from lipwire_host.remote.ssh import check_target

MAX_HOSTS = 500


class Host(Table):
    target: str
    name: Name
    config: File
    model: File | None = None


class Inventory(Table):
    hosts: Annotated[list[Host], Field(min_length=1, max_length=MAX_HOSTS)]


def read_inventory(path: Path) -> list[Host]:
    settings, taken = read_toml(path), set()
    with blaming(path):
        hosts = validate(Inventory, settings, path.parent).hosts
        for index, host in enumerate(hosts):
            with blaming(key_path("hosts", index, "target")):
                check_target(host.target)
            for key, value in (("target", host.target), ("name", host.name)):
                if (key, name_key(value)) in taken:
                    raise SettingError(f'{key_path("hosts", index, key)}: "{value}" comes twice. Change one.')
                taken.add((key, name_key(value)))
    return hosts


def flash_fleet(
    inventory: Path, report: Report, sudo_password: str | None = None, options: FlashOptions = DEFAULT_OPTIONS
) -> None:
    """Checks every release before it touches any device. Then one by one, halting at the first failure."""
    with reporting_interrupt(report):
        hosts, drafts = read_inventory(inventory), []
        for host in hosts:
            with blaming(f"{inventory}: {host.name}"):
                drafts.append(draft_release(host.model, host.config, host.name))
        with blaming(inventory):
            _check_receivers(drafts)
        # Before any key is made: a new receiver may come before its headset, which has one.
        for host, draft in zip(hosts, drafts, strict=True):
            with suppress(DeviceError):
                adopt_key(host.target, draft, report)
    for done, (host, draft) in enumerate(zip(hosts, drafts, strict=True)):
        report(f"{host.name} ({host.target}), {done + 1} of {len(hosts)}")
        halted = f"The rollout halted at {host.name}: {done} done, {len(hosts) - done - 1} untouched."
        try:
            own = options._replace(examples=options.examples or examples_beside(host.config))
            send_release(host.target, draft, lambda line: report(f"  {line}"), sudo_password, own)
        except LipwireError as error:
            raise type(error)(f"{error} {halted}") from error
        except KeyboardInterrupt:
            report(halted)
            raise


def _check_receivers(drafts: list[Draft]) -> None:
    """Checks that each receiver's headset, if it is in the fleet, may switch that receiver's pins on."""
    headsets = {
        draft.config.name: (draft.config, draft.manifest)
        for draft in drafts
        if isinstance(draft.config, HeadsetConfig) and draft.manifest
    }
    for receiver in (draft.config for draft in drafts):
        if isinstance(receiver, ReceiverConfig) and receiver.receive.headset in headsets:
            with blaming(receiver.name):
                check_receiver_evidence(receiver, *headsets[receiver.receive.headset])
