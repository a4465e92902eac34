"""The project's data folders, which a wheel carries inside this package and a checkout at its top."""

from pathlib import Path


def data_folder(name: str) -> Path:
    package = Path(__file__).parent
    return package / "data" / name if (package / "data").is_dir() else package.parents[1] / name


def font_file() -> Path:
    """DejaVu Sans, for text in pictures. Pillow's own font has no letters beyond ASCII."""
    import matplotlib  # slow to load

    return Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
