"""The keys of project.toml. Stored projects depend on these names."""

from typing import Annotated, Final, Literal

from pydantic import Field

from lipwire.model.settings import Name
from lipwire.service.config.schema import Table
from lipwire.service.config.values import Fraction, OneOrMore
from lipwire_host.training.data.locate import Mouth

FORMAT = 1
HEADSET, BROWSER = "headset", "browser"
TALK: Final = "talk"
WORDS, VISEMES = "words", "visemes"
MAX_COMMANDS = 100


class Guide(Table):
    """The lips' centre and width, as shares of the picture."""

    x: Fraction
    y: Fraction
    width: Annotated[float, Field(ge=0.05, le=1)]


class Settings(Table):
    format: int = FORMAT
    use: Literal["", "talk", "home", "machine"] = ""
    commands: Annotated[list[Name], OneOrMore, Field(max_length=MAX_COMMANDS)] = Field(default_factory=list)
    device: str = ""
    camera: str | int = ""
    microphone: str = ""  # beside that camera; without one, no sound is recorded
    mouth: Guide | None = None
    units: Literal["", "words", "visemes"] = ""  # of a grammar; unset, it is trained in words
    # The talk screen's.
    voice: Annotated[str, Field(max_length=500)] = ""
    scan_seconds: Annotated[float, Field(ge=0, le=10)] = 0  # from one button to the next; 0 is no scanning
    learning_paused: bool = False

    @property
    def placed_mouth(self) -> Mouth | None:
        return Mouth(self.mouth.x, self.mouth.y, self.mouth.width) if self.mouth else None
