import subprocess
import sys
from pathlib import Path

import pytest

from lipwire.errors import SettingError
from lipwire_host import files


@pytest.mark.skipif(sys.platform != "linux", reason="the imitation reads /proc")
def test_the_host_works_under_the_restrictions_of_windows(tmp_path):
    script = Path(__file__).with_name("like_windows.py")
    command = [sys.executable, "-X", "warn_default_encoding", script, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    assert "what? a:b" in done.stdout


def test_a_file_that_is_busy_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    def replace(draft, path, real=Path.replace):
        if next(busy):
            raise PermissionError(13, "Access is denied")
        return real(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(files, "BUSY_WAITS_SECONDS", (0, 0))
    busy = iter([True, True, False, True, True, True])
    files.write_atomically(tmp_path / "model", b"first")
    with pytest.raises(SettingError, match="Access is denied"):
        files.write_atomically(tmp_path / "model", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
