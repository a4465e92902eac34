"""Text files that people write."""

import io
from pathlib import Path

from lipwire.errors import LipwireError, SettingError

MAX_BYTES = 256 * 1024


def read_text(path: Path, max_bytes: int = MAX_BYTES, refusal: type[LipwireError] = SettingError) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise refusal(f"{path} is larger than {max_bytes // 1024} KiB. Is it the right file?")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()  # any line ending
    except OSError as error:
        raise refusal(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
