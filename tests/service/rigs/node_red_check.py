"""deploy/examples/node-red.json in the real Node-RED, with a real broker and the real service.

npm install --prefix FOLDER node-red
NODE_RED=FOLDER/node_modules/.bin/node-red pytest tests/service/rigs/node_red_check.py
"""

import json
import os
import subprocess
import time
from pathlib import Path

from service_rig import until

from lipwire.service.pairing import Key, write_key

FLOW = Path(__file__).parents[3] / "deploy/examples/node-red.json"


def test_the_flow_passes_only_signed_fresh_commands_and_goes_safe(headset, broker, relay, stack, tmp_path):
    write_key(tmp_path / "key", Key.random())
    flow = {node["id"]: node for node in json.loads(FLOW.read_text())}
    flow["lipwire-broker"]["port"] = relay.url.rpartition(":")[2]
    flow["lipwire-tab"]["env"][2]["value"] = str(tmp_path / "key")
    for leaf in ("command", "safe"):  # in place of the debug nodes
        node = flow[f"lipwire-{leaf}"]
        node |= {"type": "mqtt out", "topic": f"lipwire/flow/{leaf}", "broker": "direct"}
    flow["direct"] = flow["lipwire-broker"] | {"id": "direct", "port": str(broker.port)}
    (tmp_path / "flows.json").write_text(json.dumps(list(flow.values())))
    (tmp_path / "settings.js").write_text(
        "module.exports = { httpAdminRoot: false, httpNodeRoot: false, functionExternalModules: true }"
    )
    command = [os.environ["NODE_RED"], "--no-telemetry", "-u", tmp_path, "flows.json"]
    node_red = stack.enter_context(subprocess.Popen(command))
    stack.callback(node_red.terminate)
    watcher = broker.watch()
    rig = headset(
        f'gate.mode = "always"\ncommands.stop.stop = true\n'
        f'mqtt = {{ url = "{broker.url}", pairing_file = "key" }}',
        unproven=lambda command: "no decoys" if command.command == "light on" else None,
    )

    def passed():
        return watcher.on("command", "command", name="flow")

    def until_safe(reason):
        until(
            lambda: ("lipwire/flow/safe", reason.encode()) in ((m.topic, m.payload) for m in watcher.messages)
        )

    until(lambda: rig.status.get("receivers"), 180)
    until(lambda: passed() or rig.mouth("start") or time.sleep(0.5))
    until(lambda: None in watcher.on("ack", "refused"))
    rig.mouth("light on")
    until_safe("no decoys")
    until(lambda: "node-red refused it: no decoys" in rig.told("undelivered", "reason"))

    genuine = next(one.payload for one in watcher.messages if one.topic == "lipwire/lathe/command")
    forged = json.loads(genuine) | {"id": "new", "command": "yes", "uptime": 1e6}
    count = len(passed())
    for payload in (genuine, json.dumps(forged, separators=(",", ":"))):
        watcher.client.publish("lipwire/lathe/command", payload)
    rig.mouth("stop")
    until_safe("stop command")
    watcher.client.publish("lipwire/lathe/stop", "")
    until_safe("stop message")

    rig.wait_for(ready=True)
    relay.hold_from = b'"faster"'
    until(lambda: relay.holding or rig.mouth("faster") or time.sleep(0.5))
    until_safe("headset silent")
    relay.holding = False
    until(lambda: len(watcher.on("ack")) and watcher.on("ack", "refused")[-1] in ("late", "no heartbeat"))
    assert passed() == ["start"] * count
