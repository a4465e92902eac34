"""The discovery messages in the real Home Assistant, with a real broker and the real service.

python3.13 -m venv FOLDER && FOLDER/bin/pip install homeassistant paho-mqtt
HOME_ASSISTANT=FOLDER/bin/python pytest tests/service/rigs/home_assistant_check.py
"""

import os
import subprocess
import time
from pathlib import Path

from service_rig import COMMANDS, until

from lipwire_host.language.jsgf import compile_text

SAFE = "stop or fault"


def test_each_command_is_a_trigger_that_fires_once(headset, broker, relay, stack, tmp_path):
    config = f'gate.mode = "always"\nmqtt = {{ url = "{broker.url}", home_assistant = true }}\n'
    rig = headset(config + "commands.stop.stop = true", commands=(*COMMANDS, "Tür {{ auf }}"))
    watcher, script = broker.watch(), Path(__file__).with_name("home_assistant.py")
    command = [os.environ["HOME_ASSISTANT"], "-P", script, tmp_path, relay.url.rpartition(":")[2]]
    assistant = stack.enter_context(subprocess.Popen(command))
    stack.callback(assistant.kill)

    def until_offered(*triggers):
        wanted, seen = {"devices": ["lathe"], "triggers": sorted(triggers)}, len(offers())
        until(lambda: assistant.poll() is not None or offers()[seen:].count(wanted) > 4, 180)
        assert offers()[-1] == wanted

    def offers():
        return watcher.on("offered", name="assistant")

    def fired(key="subtype"):
        return watcher.on("fired", key, name="assistant")

    until_offered(*COMMANDS, "Tür {{ auf }}", SAFE)
    for count, word in enumerate(("light on", "Tür {{ auf }}", "light on"), 1):
        rig.mouth(word)
        until(lambda count=count: len(fired()) == count)
    relay.cut()
    time.sleep(1)
    until_offered(*COMMANDS, "Tür {{ auf }}", SAFE)
    assert fired() == ["light on", "Tür {{ auf }}", "light on"]
    rig.mouth("stop")
    until(lambda: sorted(fired()[3:]) == ["stop", SAFE])
    rig.stop()

    grammar = compile_text("public <speed> = speed (four {rpm=4} | five {rpm=5})+;").grammar
    rig = headset(config + 'commands.speed.slots = { rpm = "*" }', grammar=grammar)
    until_offered("speed", "(any sentence)", SAFE)
    watcher.messages.clear()
    rig.mouth("speed four five")
    until(lambda: sorted(fired()) == ["(any sentence)", "speed"])
    assert fired("rpm") == ["4 5"] * 2
