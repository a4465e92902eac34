"""Runs in Home Assistant's own Python: see home_assistant_check.py. Usage: home_assistant.py FOLDER PORT

It starts only MQTT and automations, so it opens no port and looks for nothing on the network.
Each trigger that the automation editor would offer gets an automation, which publishes what it was given.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.device_automation import DeviceAutomationType, async_get_device_automations
from homeassistant.helpers import device_registry
from homeassistant.setup import async_setup_component

SLOT = "{{ trigger.payload_json.slots.rpm if 'slots' in trigger.payload_json else '' }}"


def publishing(leaf, payload):
    return {"topic": f"lipwire/assistant/{leaf}", "payload": payload}


def automation(trigger):
    subtype = "{% raw %}" + trigger["subtype"] + "{% endraw %}"
    fired = publishing("fired", json.dumps({"subtype": subtype, "rpm": SLOT}))
    return {"triggers": [trigger], "actions": [{"action": "mqtt.publish", "data": fired}]}


async def start(folder, port):
    hass = core.HomeAssistant(str(folder))
    loader.async_setup(hass)
    hass.config.skip_pip = True
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components |= {"http", "file_upload"}  # MQTT wants them only for its forms
    (folder / "configuration.yaml").write_text("{}")
    assert await async_setup_component(hass, "automation", {})
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    await hass.config_entries.flow.async_configure(form["flow_id"], {"broker": "127.0.0.1", "port": port})
    await hass.async_start()
    return hass


async def main(folder, port):
    hass, known = await start(folder, port), None
    while True:
        devices = {device.id: device.name for device in device_registry.async_get(hass).devices.values()}
        offered = await async_get_device_automations(hass, DeviceAutomationType.TRIGGER, devices)
        triggers = [trigger for of_device in offered.values() for trigger in of_device]
        if triggers != known:
            known = triggers
            (folder / "configuration.yaml").write_text(
                json.dumps({"automation": list(map(automation, known))})
            )
            await hass.services.async_call("automation", "reload", blocking=True)
        state = {"devices": list(devices.values()), "triggers": sorted(one["subtype"] for one in triggers)}
        await hass.services.async_call("mqtt", "publish", publishing("offered", json.dumps(state)))
        await asyncio.sleep(0.5)


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
