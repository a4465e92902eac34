"""Pictures for people to check: where the mouth was found, and what was cut out."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from lipwire.arrays import Bytes
from lipwire.errors import SettingError
from lipwire_host.files import check_writable
from lipwire_host.locating.lips import Lips
from lipwire_host.resources import font_file

MARKED_SIZE, CAPTION_HEIGHT, GAP = (320, 240), 18, 4
OVAL_HEIGHT = 0.5  # as a share of the mouth's width
MARK_COLOUR = "#00e070"


def check_sheet_path(path: Path) -> None:
    """The suffix also keeps a slip of the shell from replacing a recording."""
    if path.suffix.lower() != ".png":
        raise SettingError(f"{path} is to be a PNG picture. Give a name that ends in .png.")
    check_writable(path)


def marked(picture: Bytes, lips: Lips | None) -> Image.Image:
    """The picture at a size for a sheet, with an oval around the lips."""
    image = ImageOps.contain(Image.fromarray(picture), MARKED_SIZE).convert("RGB")
    if lips:
        scale, turns = image.width / picture.shape[1], np.linspace(0, 2 * np.pi, 49)
        oval = (np.cos(turns) + 1j * OVAL_HEIGHT * np.sin(turns)) * np.exp(1j * lips.angle) * lips.width / 2
        outline = (oval + complex(lips.x, lips.y)) * scale
        ImageDraw.Draw(image).line([(point.real, point.imag) for point in outline], MARK_COLOUR, 2)
    return image


def sheet(tiles: Sequence[tuple[str, Image.Image]], columns: int) -> bytes:
    """A PNG file of the tiles, each above its caption."""
    width = max(tile.width for _, tile in tiles) + GAP
    height = max(tile.height for _, tile in tiles) + CAPTION_HEIGHT + GAP
    page = Image.new("RGB", (width * min(columns, len(tiles)), height * -(-len(tiles) // columns)), "white")
    font = ImageFont.truetype(font_file(), CAPTION_HEIGHT - 6)
    for number, (caption, tile) in enumerate(tiles):
        cell = Image.new("RGB", (width - GAP, height), "white")
        cell.paste(tile)
        ImageDraw.Draw(cell).text((2, tile.height + 2), caption, "black", font)
        page.paste(cell, (number % columns * width, number // columns * height))
    page.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
