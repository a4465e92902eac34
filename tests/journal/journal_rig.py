"""A headset with its journal and its recorder, on a video's clock."""

import time
from contextlib import ExitStack
from unittest.mock import patch

from lipwire import read_video
from lipwire.journal import recorder, writer
from lipwire.journal.clip_store import ClipStore, Switch
from lipwire.journal.reader import Reader
from lipwire.service.journaling import Journaling
from lipwire.service.launch import Options
from lipwire.service.plan import plan_headset
from lipwire.service.simulation import SimulatedHeadset

SETTINGS = {
    "name": "lathe",
    "gate": {"mode": "always"},
    "commands": {"light on": {"confirm": "yes", "gpio": {"pin": 17, "action": "on", "latch": True}}},
}


def play(state, model, video, *, on=False, settings=SETTINGS, before_closing=lambda: None):
    """Returns the commands that were carried out, and all that was printed."""
    if on:
        ClipStore(state).set_switch(Switch(on=True))
    plan, printed = plan_headset({"model": str(model), **settings}, model.parent), []
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(recorder, MAX_WAITING=100, CLOSE_SECONDS=60))
        stack.enter_context(patch.object(writer, "CLOSE_SECONDS", 60))
        journaling = Journaling(state, plan.config, Options(printed.append), stack, release="1-abc")
        headset = SimulatedHeadset(
            plan.config, journaling.applied_to(plan).recognizer, journaling.options.tell
        )
        for frame in read_video(video):
            headset.see(frame)
        before_closing()
    return [command.command for command in headset.commands], printed


def entries(state, since=None):
    return list(Reader(state, time.time()).past(since, None))[::-1]
