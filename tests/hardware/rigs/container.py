"""A stock Debian under systemd-nspawn, on a disk image whose power can be cut.

Like a new Pi it has sshd, a user whose sudo wants a password, and /boot/firmware/config.txt.
Its camera and pins are the stand-in's.
"""

import fcntl
import os
import shutil
import signal
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from stand_in import WIRES, free_port, ssh_client, until

from lipwire_host.remote import ssh

TESTS = Path(__file__).parents[2]
PASSWORD = "it's $ecret"
STOCK_PACKAGES = "systemd,systemd-sysv,dbus,openssh-server,sudo,python3,ca-certificates"
REBOOT_STATUS = 133
# Stops an ext4 file system dead: whatever is not on the disk yet is lost.
EXT4_IOC_SHUTDOWN, NO_LOG_FLUSH = 0x8004587D, 2
SHIMS = f"""PYTHONPATH=/tests/hardware/video_camera:/tests/service/rigs/file_pins
CAMERA_VIDEO=/rig/camera
PIN_LOG=/rig/pins
PIN_WIRES={WIRES}
"""
DROP_IN = "[Service]\nEnvironmentFile=/rig/environment\nReadWritePaths=/rig\n"


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def stock_root(suite, folder):
    """The mirror is $DEBIAN_MIRROR, or else the one that this machine's apt uses."""
    root = folder / f"{suite}-stock"
    if not root.exists():
        listed = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
        mirror, draft = os.environ.get("DEBIAN_MIRROR") or listed[0], root.with_suffix(".part")
        run("debootstrap", "--variant=minbase", f"--include={STOCK_PACKAGES}", suite, draft, mirror)
        draft.rename(root)
    return root


class Container:
    def __init__(self, folder):
        self.port = free_port()
        self.target = f"container-{self.port}"
        self.image, self.root = folder / "disk.img", folder / "root"
        self.boots = 0
        self._nspawn = self._keeper = None

    def mount(self):
        run("mount", "-o", "loop", self.image, self.root)

    def boot(self):
        self._keeper = threading.Thread(target=self._keep_running)
        self._keeper.start()
        until(self._answers, 120)

    def cut_power(self):
        """Afterwards the disk is mounted again, as in a card reader."""
        descriptor = os.open(self.root, os.O_RDONLY)
        fcntl.ioctl(descriptor, EXT4_IOC_SHUTDOWN, struct.pack("I", NO_LOG_FLUSH))
        os.close(descriptor)
        self.halt()
        run("umount", self.root)
        self.mount()

    def halt(self):
        if self._keeper and self._keeper.is_alive():
            pid = self._nspawn.pid
            for init in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                os.kill(int(init), signal.SIGKILL)
            self._keeper.join()

    def as_root(self, command):
        status, said = ssh.run(self.target, f"sudo -S -p '' {command}", f"{PASSWORD}\n".encode())
        assert status == 0, said
        return said

    def _answers(self):
        with suppress(ssh.UnreachableError):
            return ssh.run(self.target, "true")[0] == 0
        return False

    def _keep_running(self):
        command = ["systemd-nspawn", "--quiet", "--register=no", "--keep-unit", "--console=passive", "--boot"]
        command += ["--resolv-conf=copy-host", f"--bind-ro={TESTS}:/tests", f"--directory={self.root}"]
        while True:
            self.boots += 1
            environment = os.environ | {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
            self._nspawn = subprocess.Popen(
                command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            if self._nspawn.wait() != REBOOT_STATUS:
                return


@contextmanager
def container(stock, folder, camera):
    made = Container(folder)
    made.root.mkdir()
    run("mkfs.ext4", "-q", "-d", stock, made.image, "3G")
    made.mount()
    try:
        with ssh_client(folder, made.target, "pi", made.port):
            _furnish(made, folder, camera)
            made.boot()
            yield made
    finally:
        made.halt()
        run("umount", made.root)


def _furnish(made, keys, camera):
    index = os.environ.get("PIP_INDEX_URL")
    files = {
        "etc/ssh/sshd_config.d/rig.conf": f"ListenAddress 127.0.0.1:{made.port}\nHostKey /etc/ssh/rig-key\n",
        "home/pi/.ssh/authorized_keys": (keys / "user-key.pub").read_text(),
        "boot/firmware/config.txt": "dtparam=audio=on\n[cm4]\notg_mode=1",
        "etc/hosts": Path("/etc/hosts").read_text() + "\n127.0.0.1 root\n",
        "etc/pip.conf": "[global]\ncert = /rig/authorities.crt\n"
        + (f"index-url = {index}\n" if index else ""),
        "etc/asound.conf": "pcm.!default { type null }\n",
        "etc/sudoers.d/rig": "Defaults>lipwire env_file=/rig/environment\n",
        "etc/systemd/system/lipwire.service.d/rig.conf": DROP_IN,
        "etc/systemd/system/lipwire-receiver.service.d/rig.conf": DROP_IN,
        "rig/environment": SHIMS,
        "rig/pins": "",
    }
    for name, content in files.items():
        (made.root / name).parent.mkdir(parents=True, exist_ok=True)
        (made.root / name).write_text(content)
    (made.root / "rig/pins").chmod(0o666)
    shutil.copy(keys / "host-key", made.root / "etc/ssh/rig-key")
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", made.root / "rig/authorities.crt")
    shutil.copy(camera, made.root / "rig/camera")
    run("chroot", made.root, "useradd", "--groups", "sudo", "--shell", "/bin/bash", "pi")
    run("chroot", made.root, "chpasswd", "--crypt-method", "SHA512", input=f"pi:{PASSWORD}")
