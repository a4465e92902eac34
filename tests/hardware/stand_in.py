"""A device on loopback: real sshd, mosquitto, agent and service, all within one folder.

    sys.path.append("tests/hardware")
    from stand_in import stand_in

    with stand_in(tmp_path, camera=demo_take) as device:
        config.write_text(f'name = "rig"\\nmqtt.url = "{device.broker.url}"')
        flash(device.target, demo_model, config, print)
        assert device.status()["healthy"]

Its Pi camera, the default `camera.source`, shows the video `camera` in a loop; `device.show(video)` changes
that from the camera's next opening. Pins are mocks that log to `device.pin_log`, and pin 17 is wired to
input 5. `sudo` and `systemctl` are stand-ins, so the real installer never runs. With `set_up=False`
it needs `set_up` or a first flash, which want `sudo_password` if there is one.

While it is open, this process and its children find an `ssh` on PATH that knows `device.target`.
"""

import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "service"))

from service_rig import Broker, free_port, until  # noqa: E402

import lipwire  # noqa: E402
from lipwire.agent.bundle import digest  # noqa: E402
from lipwire_host.remote.kit import kit_files  # noqa: E402

UNITS = ("lipwire.service", "lipwire-receiver.service")
WIRES = "GPIO5=GPIO17"


@dataclass
class StandIn:
    target: str
    root: Path
    broker: Broker

    @property
    def pin_log(self):
        return self.root / "pins"

    def show(self, video):
        """With None, the camera is unplugged."""
        (self.root / "camera").unlink(missing_ok=True)
        if video:
            (self.root / "camera").symlink_to(Path(video).absolute())

    def status(self):
        """The headset's status.json, or {} while it is not running."""
        with suppress(FileNotFoundError):
            status = json.loads((self.root / "run/lipwire/status.json").read_text())
            return status if status["online"] else {}
        return {}

    def systemctl(self, verb):
        subprocess.run([self.root / "bin/systemctl", verb, *UNITS], check=True)


@contextmanager
def stand_in(folder, camera, *, set_up=True, sudo_password=None):
    with ExitStack() as stack:
        # Not within `folder`: the path of a socket must be short.
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lipwire-"))).resolve()
        port = free_port()
        device = StandIn(f"stand-in-{port}", root, stack.enter_context(Broker(Path(folder))))
        device.show(camera)
        _furnish(root, sudo_password)
        if set_up:
            (root / "opt/lipwire/installed").write_text(digest(kit_files()))
        stack.callback(_shut_down, device)
        stack.enter_context(ssh_client(root, device.target, getpass.getuser(), port))
        stack.enter_context(_sshd(root, port))
        yield device


@contextmanager
def ssh_client(folder, target, user, port):
    """Makes the keys `host-key` and `user-key` in `folder`, and puts an `ssh` that uses them on PATH."""
    for key in ("host-key", "user-key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known-hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host-key.pub').read_text()}")
    (folder / "ssh-config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {user}\nIdentityFile {folder}/user-key\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known-hosts\nKexAlgorithms curve25519-sha256\n"
    )
    own = f"{shutil.which('ssh', path=os.defpath)} -F {folder}/ssh-config"
    _script(
        folder / "client/ssh",
        f'case " $* " in *" {target} "*) exec {own} "$@";; esac\nexec {shutil.which("ssh")} "$@"',
    )
    with patch.dict(os.environ, PATH=f"{folder}/client{os.pathsep}{os.environ['PATH']}"):
        yield


def _script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def meminfo(available_mb):
    sizes = {"MemTotal": 2000, "MemAvailable": available_mb, "SwapFree": 200, "CmaTotal": 256, "CmaFree": 200}
    return "".join(f"{name}: {mb << 10:>12} kB\n" for name, mb in sizes.items())


def _furnish(root, sudo_password):
    for name in ("var/lib/lipwire", "run/lipwire-agent"):
        (root / name).mkdir(parents=True)
    (root / "run/lipwire-agent/active").symlink_to(root / "var/lib/lipwire/current")
    (root / "sudo-password").write_text(sudo_password or "")
    (root / "asound.conf").write_text("pcm.!default { type null }\n")
    (root / "proc").mkdir()
    (root / "proc/meminfo").write_text(meminfo(available_mb=1500))
    for name in ("pins", "journal"):
        (root / name).touch()
    modules = (
        Path(lipwire.__file__).parents[1],
        HERE / "video_camera",
        HERE.parent / "service/rigs/file_pins",
    )
    settings = {
        "PYTHONPATH": os.pathsep.join(map(str, modules)),
        "CAMERA_VIDEO": root / "camera",
        "PIN_LOG": root / "pins",
        "PIN_WIRES": WIRES,
        "PIP_NO_INDEX": 1,
        "ALSA_CONFIG_PATH": root / "asound.conf",
    }
    python = f"LIPWIRE_ROOT={root} exec {shlex.quote(sys.executable)}"
    assignments = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in settings.items())
    _script(root / "opt/lipwire/runtime/python", f'{assignments} {python} -P "$@"')
    _script(
        root / "bin/lipwire-agent",
        f"[ -e {root}/opt/lipwire/installed ] || {{ echo 'lipwire-agent: not found' >&2; exit 127; }}\n"
        f'PATH={root}/bin:{os.defpath} exec {root}/opt/lipwire/runtime/python -m lipwire.agent "$@"',
    )
    for name in ("sudo", "systemctl"):
        _script(
            root / "bin" / name, f'{python} -IS {shlex.quote(str(HERE / "stand_in_system.py"))} {name} "$@"'
        )


@contextmanager
def _sshd(root, port):
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # sshd insists on it
    # HOME keeps the user's own login scripts out.
    (root / "sshd-config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {root}/host-key\nAuthorizedKeysFile {root}/user-key.pub\n"
        f"PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f'SetEnv HOME={root}\nForceCommand PATH={root}/bin:{os.defpath} exec sh -c "$SSH_ORIGINAL_COMMAND"\n'
    )
    command = [
        shutil.which("sshd") or "/usr/sbin/sshd",
        "-D",
        "-E",
        root / "sshd.log",
        "-f",
        root / "sshd-config",
    ]
    with subprocess.Popen(command) as server:
        try:
            until(lambda: listens(port))
            yield
        finally:
            server.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _shut_down(device):
    # The lock waits for an agent that is still restoring the service.
    lock, systemctl = device.root / "run/lipwire-agent/lock", device.root / "bin/systemctl"
    subprocess.run(["flock", lock, systemctl, "stop", *UNITS], check=True)
