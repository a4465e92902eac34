"""A headset that plays a clip for `lipwire hil`, and tells a watcher what it does and when."""

import json
import os
import socket
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from lipwire.errors import SettingError
from lipwire.service.config.pin_checks import pins_in_use
from lipwire.service.config.schema import HeadsetConfig
from lipwire.service.config.values import PinNumber
from lipwire.service.dialogue import without_prompts
from lipwire.service.launch import Options, run_headset
from lipwire.service.notices import Notice
from lipwire.service.plan import HeadsetPlan
from lipwire.service.sources.file import file_frames

# In a rehearsal's folder.
SCRIPT_FILE, CLIP_FILE, WATCHER_SOCKET = "script.json", "clip", "watcher"
# Events beside the notices: the clip's first frame has come, and the service has let go of everything.
BEGAN, ENDED = "began", "ended"


class Script(BaseModel):
    """`loops` maps an output to the input that it is wired to. Without `drive`, nothing else moves."""

    loops: dict[PinNumber, PinNumber] = {}
    gate: bool = True
    drive: bool = False

    def looped_polarity(self, config: HeadsetConfig) -> dict[int, bool]:
        """Whether each looped output is on when high. Refuses loops that do not fit `config`."""
        outputs = {act.pin: act.active_high for rule in config.commands.values() for act in rule.gpio}
        taken = {use.pin for use in pins_in_use(config).values()}
        for output, listener in self.loops.items():
            if output not in outputs:
                raise SettingError(f"--loop {output}:{listener}: no command switches pin {output}. Check it.")
            if listener in taken:
                raise SettingError(f"--loop {output}:{listener}: pin {listener} is in use. Wire a spare one.")
            taken.add(listener)
        return {output: outputs[output] for output in self.loops}

    def applied_to(self, config: HeadsetConfig) -> HeadsetConfig:
        if self.gate:
            return config
        return config.model_copy(update={"gate": config.gate.model_copy(update={"mode": "always"})})


def rehearse(plan: HeadsetPlan, folder: Path, options: Options) -> None:
    script = Script.model_validate_json((folder / SCRIPT_FILE).read_bytes())
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as watcher:
        watcher.connect(str(folder / WATCHER_SOCKET))
        watcher.setblocking(False)

        def send(event: str, /, **details: object) -> None:
            with suppress(OSError):
                watcher.send(json.dumps({"event": event, "at": time.monotonic(), **details}).encode())

        def tell(notice: Notice) -> None:
            options.tell(notice)
            send(notice.kind, **notice.details)

        def on_start(at: float) -> None:
            send(BEGAN, at=at, pid=os.getpid(), cpu_seconds=time.process_time())

        run_headset(
            replace(plan, config=without_prompts(script.applied_to(plan.config))),
            replace(options, tell=tell, real_pins=frozenset(script.loops)),
            dry_run=not script.drive,
            source=partial(file_frames, folder / CLIP_FILE, plan.hears, on_start),
        )
        send(ENDED, cpu_seconds=time.process_time())
