"""No escape sequence from a name, a value or a message reaches the terminal."""

import json
import os
import pty
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from lipwire.service import cli as device_cli
from lipwire.service.notices import Kind, Notice
from lipwire.service.outputs.console import Console, as_json
from lipwire_host import cli
from lipwire_host.cli import inspect
from lipwire_host.cli.live import _as_text

HOSTILE = "a\x1b]0;title\x07\x9b2J\x7fö"
SHOWN = r"a\u001b]0;title\u0007\u009b2J\u007fö"


@pytest.mark.parametrize(
    ("main", "arguments"),
    [
        (cli.main, ["inspect", HOSTILE]),
        (cli.main, ["inspect", "model", HOSTILE]),
        (device_cli.main, ["check", "--config", HOSTILE]),
        (device_cli.main, ["check", "--config", "a", HOSTILE]),
    ],
)
def test_a_name_is_shown_escaped(main, arguments, capsys):
    with suppress(SystemExit):
        main(arguments)
    assert SHOWN in capsys.readouterr().err


@pytest.mark.parametrize("line_for", [as_json, _as_text])
def test_a_reason_from_the_broker_stays_one_harmless_line(line_for, capfd):
    with closing(Console(line_for)) as console:
        console.tell(Notice(Kind.SAFE, {"reason": f"{HOSTILE}\r\nready"}))
    (line,) = capfd.readouterr().out.splitlines()
    assert SHOWN in line
    assert line_for is _as_text or json.loads(line)["reason"] == f"{HOSTILE}\r\nready"


def test_the_progress_bar_draws_but_passes_no_escape_on():
    script = (
        "from lipwire.text import printable_output; from lipwire_host.progress import on_terminal\n"
        f"with printable_output(), on_terminal() as bar: bar({HOSTILE!r}, 0, 1); print({HOSTILE!r})"
    )
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "200", "PYTHONUTF8": "1"}
    subprocess.run([sys.executable, "-c", script], stdout=terminal, stderr=terminal, env=env, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as file:
        seen = file.read(1 << 16).decode(errors="replace")
    assert (SHOWN in seen, "\x1b]0" in seen, "\x1b[" in seen) == (True, False, True)


def test_ctrl_c_within_a_kernel_is_no_traceback(monkeypatch):
    def run(_args):
        raise SystemError from KeyboardInterrupt()

    monkeypatch.setattr(inspect, "run", run)
    assert cli.main(["inspect", "model"]) == 130
