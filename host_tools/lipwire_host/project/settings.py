"""The keys of project.toml. Stored projects depend on these names."""

from typing import Annotated

from pydantic import Field

from lipwire.model.settings import Name
from lipwire.service.config.schema import Table
from lipwire.service.config.values import Fraction, OneOrMore
from lipwire_host.training.data.locate import Mouth

FORMAT = 1
HEADSET = "headset"
MAX_COMMANDS = 100


class Guide(Table):
    """The lips' centre and width, as shares of the picture."""

    x: Fraction
    y: Fraction
    width: Annotated[float, Field(ge=0.05, le=1)]


class Settings(Table):
    format: int = FORMAT
    commands: Annotated[list[Name], OneOrMore, Field(max_length=MAX_COMMANDS)] = Field(default_factory=list)
    device: str = ""
    camera: str | int = ""
    microphone: str = ""  # beside that camera; without one, no sound is recorded
    mouth: Guide | None = None

    @property
    def placed_mouth(self) -> Mouth | None:
        return Mouth(self.mouth.x, self.mouth.y, self.mouth.width) if self.mouth else None
