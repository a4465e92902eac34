"""Runs the host's commands under Windows' restrictions: python -X warn_default_encoding THIS FOLDER

Only lipwire's own modules lose POSIX. Libraries keep it, since they have other code for Windows.
"""

import builtins
import mimetypes
import os
import pkgutil
import re
import signal
import socket
import sys
import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType

OURS = ("lipwire", "lipwire_host")
MISSING_MODULES = {"fcntl", "grp", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty"}
WINDOWS_SIGNALS = "ABRT|FPE|ILL|INT|SEGV|TERM|_DFL|_IGN"
MISSING_NAMES = {
    os: r"fork.*|.*chown|fchmod|fdatasync|(get|set)(e?[ug]id|pgid|pgrp|sid|groups|priority|loadavg)|killpg"
    r"|lockf|mkfifo|nice|openpty|pipe2|p(read|write)v?|posix_.*|sched_.*|statvfs|sync|sysconf|uname|wait\d?"
    r"|symlink|WNOHANG|O_(CLOEXEC|DIRECTORY|NOFOLLOW|NONBLOCK|SYNC)",
    signal: rf"SIG(?!(?:{WINDOWS_SIGNALS})$).*|alarm|pause|[gs]etitimer|pthread_.*|sig(?!nal$).*",
    socket: r"AF_UNIX|MSG_DONTWAIT|SO_REUSEPORT",
}
FORBIDDEN_NAME = re.compile(r'[<>:"|?*\\\0-\x1f]|[ .]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
WORDS = ["what? a:b", "停止"]


def stripped(module):
    copy, missing = ModuleType(module.__name__), re.compile(MISSING_NAMES[module])
    vars(copy).update({name: value for name, value in vars(module).items() if not missing.fullmatch(name)})
    return copy


def restricted_import(name, globals=None, locals=None, fromlist=(), level=0, *, real=builtins.__import__):
    ours = (globals or {}).get("__name__", "").partition(".")[0] in OURS
    if ours and name in MISSING_MODULES:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    module = real(name, globals, locals, fromlist, level)
    return stripped(module) if ours and module in MISSING_NAMES else module


def guard_files(event, arguments):
    """Windows forbids some names, and neither renames nor removes a file that is open."""
    if event not in ("open", "os.mkdir", "os.rename", "os.remove"):
        return
    paths = [
        os.fsdecode(path) for path in arguments[: 1 + (event == "os.rename")] if not isinstance(path, int)
    ]
    for path in map(Path.absolute, map(Path, paths)):
        if path.is_relative_to(Path.cwd()) and not path.is_dir():
            assert not FORBIDDEN_NAME.search(path.name), path
            if event in ("os.rename", "os.remove") and not path.name.startswith("tmp"):  # TemporaryFile
                assert path not in {link.resolve() for link in Path("/proc/self/fd").iterdir()}, path


def use_the_studio():
    from lipwire_host.project.folder import Project
    from lipwire_host.recordings.labels import Label
    from lipwire_host.studio.app import create_app
    from lipwire_host.studio.workbench import Workbench
    from lipwire_host.synthetic import talk

    mimetypes.add_type("text/plain", ".js")  # as the registry of many a Windows has it
    project = Project.open(Path("project"))
    client = create_app(Workbench(project), "key", 80).test_client()
    client.get("/?key=key")
    example = project.add_example(talk([""])[0], Label(0.5, 1, WORDS[0])).video.name
    for page, form in [
        ("choose/add", {"name": WORDS[1]}),
        (f"enrol/examples/delete/{example}", {}),
        ("enrol/restore", {"example": example}),
        (f"enrol/examples/delete/{example}", {}),
        ("enrol/erase", {"sure": "yes"}),
    ]:
        assert client.post(page, data=form, headers={"Origin": "http://localhost"}).status_code == 303, page
    assert WORDS[1] in client.get("/choose").text
    assert client.get("/static/studio.js").mimetype == "text/javascript"


def use_the_commands():
    from lipwire_host.cli import main
    from lipwire_host.remote.flash import CARD_MARK
    from lipwire_host.remote.kit import kit_archive
    from lipwire_host.synthetic import write_take

    write_take(Path("take.mp4"), WORDS * 2)
    write_take(Path("short.mp4"), [])
    Path(CARD_MARK).touch()
    config = f'gate.mode = "always"\r\nfeedback.tones = false\r\n[commands."{WORDS[1]}"]\r\nstop = true\r\n'
    Path("device.toml").write_bytes(config.encode("utf-8-sig"))
    for line in (
        "train take.mp4 -o m",
        "train take.mp4 -o m",
        "inspect m",
        "replay m take.mp4",
        "recognize m short.mp4",
        "evaluate m take.mp4 --html report.html",
        "export m -o tables",
        "flash --card . --model m --config device.toml",
        "live m --camera short.mp4 --config device.toml",
    ):
        assert main(line.split()) == 0, line
    assert kit_archive(with_sample=False)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    os.environ["LIPWIRE_CACHE"] = "cache"
    sys.stdout.reconfigure(encoding="cp1252")
    warnings.filterwarnings("error", category=EncodingWarning, module="lipwire")
    builtins.__import__ = restricted_import
    sys.addaudithook(guard_files)
    host = import_module("lipwire_host")
    for found in pkgutil.walk_packages(host.__path__, "lipwire_host."):
        import_module(found.name)
    use_the_studio()
    use_the_commands()
