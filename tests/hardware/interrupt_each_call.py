"""Interrupts a flash at each of its calls to the disk or to a process in turn: see test_transaction.py.

The disk, the lock and the restorer are real. In place of a service, each start notes what it would run.
"""

import errno
import itertools
import os
import sys

from lipwire.agent import bundle, layout, releases, transaction, units

CALLS = {"open", "os.mkdir", "os.symlink", "os.rename", "os.remove", "os.rmdir", "subprocess.Popen"}
RUNNING = layout.ROOT / "running"
units.RESTART = ("cp", layout.ACTIVE / bundle.HEADSET_FILE, RUNNING)
units.STOP = ("rm", "-f", RUNNING)
transaction._examine = lambda *_: None
transaction._await_health = lambda _: {"broker": None}
serials = itertools.count()


def new_files():
    return {bundle.HEADSET_FILE: b'model = "%d"' % next(serials), "files/0.play": b"sound"}


def flash_until(last_call, files):
    """Returns whether the flash came as far as that call."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    calls = itertools.count()

    def interrupt(event, _):
        if event in CALLS and next(calls) == last_call:
            if sys.argv[1] == "killed":
                os._exit(1)
            raise OSError(errno.ENOSPC, "No space left on device")

    try:
        sys.addaudithook(interrupt)
        transaction.flash(bundle.pack(files), len)
    finally:
        os._exit(next(calls) > last_call)


for folder in (layout.RUNTIME, layout.STATE, layout.ACTIVE.parent):
    folder.mkdir(parents=True)
for _ in range(releases.KEPT_RELEASES):
    transaction.flash(bundle.pack(new_files()), len)
for last_call in itertools.count():
    old, new = releases.at(layout.CURRENT).files(), new_files()
    if not flash_until(last_call, new):
        break
    with units.locked():
        current = releases.at(layout.CURRENT)
        for release in releases.history():
            release.verify()
        assert current.files() in (old, new)
        assert releases.at(layout.ACTIVE) == current
        assert RUNNING.read_bytes() == current.files()[bundle.HEADSET_FILE]
        print("old" if current.files() == old else "new")
    transaction.flash(bundle.pack(new_files()), len)
    assert len(list(layout.RELEASES.iterdir())) == releases.KEPT_RELEASES
