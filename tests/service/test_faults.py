import random
import threading
import time

import pytest
from service_rig import until

from lipwire.errors import RestartError
from lipwire.events import Picture
from lipwire.service.cleanup import switch_off

MACHINE = """
commands.start.gpio = { pin = 17, action = "on", latch = true }
commands.stop.stop = true
"""
ALWAYS = 'gate.mode = "always"' + MACHINE
WAKE = 'gate.wake = "listen"' + MACHINE


def explode():
    raise ZeroDivisionError("injected")


class Brittle:
    def send(self, command):
        if command.command == "faster":
            explode()

    def safe(self):
        pass


def start(rig, pin):
    """Mouths "start" until the pin is on: a loaded machine may add faults of its own."""
    until(lambda: rig.mouth("start") or pin.state)


@pytest.mark.parametrize("picture", sorted(set(Picture) - {Picture.OK}))
def test_a_bad_picture_makes_outputs_safe_and_a_good_one_recovers(headset, pins, picture):
    rig = headset(ALWAYS).wait_for(ready=True)
    rig.mouth("start")
    rig.wearer.picture = picture
    rig.wait_for(
        ready=False,
        fault=picture,
        healthy=picture in ("mouth lost", "upside down", "too dark", "too bright", "blurred"),
    )
    rig.mouth("start")
    assert pins.pin(17).levels == [False, True, False]
    assert rig.told("fault", "reason") == [picture]
    rig.wearer.picture = Picture.OK
    rig.wait_for(ready=True, fault=None, pins_on=[])


def test_nothing_fires_while_the_picture_settles(headset, pins):
    rig = headset(ALWAYS, picture=Picture.SETTLING)
    rig.mouth("start")
    rig.wait_for(ready=False, fault=None)
    assert pins.pin(17).levels == [False]


def test_a_reconnection_resets_the_recogniser_the_gate_and_what_was_pending(headset, pins):
    rig = headset(WAKE + 'commands.start.confirm = "yes"').wait_for(ready=True)
    rig.mouth("listen", "start")
    rig.wearer.camera = "unplugged"
    rig.wait_for(fault="camera lost", healthy=False)
    rig.wearer.camera = "working"
    rig.wait_for(ready=True, awake=False)
    rig.mouth("yes")
    assert rig.wearer.resets
    assert (rig.told("command"), pins.pin(17).levels) == ([], [False])


def test_a_camera_that_goes_silent_is_lost(headset, pins):
    rig = headset(ALWAYS, max_delay_seconds=0.2)
    start(rig, pins.pin(17))
    rig.wearer.camera = "silent"
    rig.wait_for(fault="camera lost")
    assert not pins.pin(17).state


def test_a_stalled_loop_has_its_pins_switched_off_and_its_command_dropped(headset, pins):
    rig = headset(ALWAYS, max_delay_seconds=0.2)
    start(rig, pins.pin(17))
    rig.mouth(lambda: until(lambda: not pins.pin(17).state) and "start")
    assert pins.pin(17).levels == [False, True, False]
    assert rig.told("refused")[-1] == {"heard": "start", "reason": "late"}
    assert "stalled" in rig.told("fault", "reason")
    until(lambda: rig.status.get("dropped", 0) > 0 and rig.status["fps"] > 0)


def test_an_exception_in_the_recogniser_is_survived_unless_it_keeps_coming(headset, pins):
    rig = headset(ALWAYS).wait_for(ready=True)
    rig.mouth("start", explode, "start")
    assert pins.pin(17).levels == [False, True, False, True]
    assert rig.told("fault") == [{"reason": "error", "detail": "ZeroDivisionError: injected"}]
    for _ in range(20):
        rig.wearer.script.put(explode)
    assert isinstance(until(lambda: rig.error), RestartError)
    assert not pins.pin(17).state


def test_an_exception_in_the_source_ends_the_service_with_pins_off(headset, pins):
    rig = headset(ALWAYS).wait_for(ready=True)
    rig.mouth("start")
    del rig.wearer.camera
    assert isinstance(until(lambda: rig.error), AttributeError)
    assert pins.pin(17).levels == [False, True, False]
    assert rig.told("fault", "reason") == ["error"]


def test_a_hung_output_delays_nothing_and_gets_no_command_late(headset, pins):
    class Recorder:
        def __init__(self, release):
            self.calls, self._release = [], release

        def send(self, command):
            self.calls.append(command.command)
            self._release.wait()

        def safe(self):
            self.calls.append("safe")

    release, always = threading.Event(), threading.Event()
    always.set()
    hung, sound = Recorder(release), Recorder(always)
    rig = headset(ALWAYS, outputs=[hung, sound]).wait_for(ready=True)
    rig.mouth("faster")
    until(lambda: "faster" in hung.calls)
    rig.mouth("start")
    until(lambda: "start" in sound.calls)
    assert pins.pin(17).state
    time.sleep(1.1)
    release.set()
    assert until(lambda: rig.told("undelivered", "heard")) == ["start"]
    rig.stop()
    assert hung.calls == ["safe", "faster", "safe", "safe"]


def test_a_withdrawn_permit_makes_outputs_safe_and_its_return_starts_nothing(headset, pins):
    rig = headset("gate.permit.pin = 25\n" + ALWAYS).wait_for(ready=True, permit=False)
    rig.mouth("start")
    pins.pin(25).drive_high()
    rig.wait_for(permit=True).mouth("start")
    pins.pin(25).drive_low()
    rig.wait_for(permit=False)
    pins.pin(25).drive_high()
    rig.wait_for(permit=True)
    assert pins.pin(17).levels == [False, True, False]
    assert rig.told("refused", "reason") == ["no permit", "permit withdrawn"]


def test_a_button_to_ground_opens_the_gate_and_the_led_blinks(headset, pins):
    rig = headset('gate = { mode = "button", button.pin = 23 }\nfeedback.led.pin = 24' + MACHINE)
    rig.wait_for(ready=True).mouth("start")
    assert not pins.pin(17).state
    pins.pin(23).drive_low()
    rig.wait_for(awake=True).mouth(None, None, "start")
    assert pins.pin(17).state
    until(lambda: pins.pin(24).state)
    rig.stop()
    assert not pins.pin(24).state


def test_no_pin_has_an_edge_at_start_restart_or_exit(headset, pins):
    pins.pin(27).drive_high()  # the relay board's own pull-up
    pins.pin(27).clear_states()
    for _ in range(2):
        rig = headset(ALWAYS + 'commands.yes.gpio = { pin = 27, action = "pulse", active_high = false }')
        rig.wait_for(ready=True).stop()
        switch_off(rig.runtime_dir)
        assert rig.status == {"online": False}
    assert (pins.pin(17).levels, pins.pin(27).levels) == ([False], [True])


def test_max_seconds_ends_a_pin_with_no_help_from_the_main_loop(headset, pins):
    rig = headset(
        'gate.mode = "always"\ncommands.start.gpio = { pin = 17, action = "on", max_seconds = 0.1 }'
    )
    rig.wait_for(ready=True).mouth("start", lambda: until(lambda: not pins.pin(17).state) and None)
    assert (pins.pin(17).levels, rig.told("safe")) == ([False, True, False], [])


def test_a_dry_run_reaches_no_pin_and_no_topic_of_the_machine(headset, pins, broker):
    watcher = broker.watch()
    rig = headset(f'mqtt = {{ url = "{broker.url}", ttl_seconds = 10 }}\n' + ALWAYS, dry_run=True)
    rig.wait_for(ready=True, broker=True).mouth("start")
    until(lambda: watcher.on("command", name="lathe-dry-run"))
    assert rig.told("pin") == [{"pin": 17, "on": True, "cause": 'command "start"'}]
    assert not pins.pins
    assert not [message for message in watcher.messages if message.topic.startswith("lipwire/lathe/")]


def test_100_mixed_faults_leave_no_pin_on_and_deliver_nothing_stale_or_twice(
    headset, receiver, pins, broker, relay
):
    watcher = broker.watch()
    far = receiver(
        f'name = "cabinet"\nmqtt.url = "{broker.url}"\n'
        'receive = { headset = "lathe", silence_seconds = 0.8 }\n'
        'commands.start.gpio = { pin = 27, action = "on", latch = true }'
    )
    toml = f'mqtt = {{ url = "{relay.url}", ttl_seconds = 0.5 }}\nfeedback.tones = false\n' + ALWAYS
    rig = headset(toml, max_delay_seconds=0.2, outputs=[Brittle()])
    near_pin, far_pin, wearer = pins.pin(17), pins.pin(27), rig.wearer

    def both_off():
        return until(lambda: not near_pin.state and not far_pin.state)

    def set_until_safe(name, bad):
        good = getattr(wearer, name)
        setattr(wearer, name, bad)
        both_off()
        setattr(wearer, name, good)

    def break_network(cut):
        """The far pin goes off by itself, and a command mouthed meanwhile must never reach it."""
        relay.holding = True
        until(lambda: not far_pin.state)
        sent = len(rig.told("command"))
        until(lambda: rig.mouth("start") or len(rig.told("command")) > sent)
        doomed.append(rig.told("command", "id")[-1])
        time.sleep(0.55)
        if cut:
            relay.cut()
        relay.holding = False
        rig.mouth("stop")

    def fail_output():
        until(lambda: rig.mouth("faster") or not near_pin.state)

    faults = [
        *[lambda bad=bad: set_until_safe("picture", bad) for bad in sorted(set(Picture) - {Picture.OK})] * 5,
        *[lambda: set_until_safe("camera", "unplugged")] * 15,
        *[lambda: set_until_safe("camera", "silent")] * 3,
        *[lambda: rig.mouth(explode)] * 15,
        *[lambda: rig.mouth(lambda: both_off() and "start")] * 3,
        *[fail_output] * 20,
        *[lambda cut=cut: break_network(cut) for cut in (False, True)] * 2,
    ]
    assert len(faults) == 100
    random.Random(4).shuffle(faults)
    doomed = []
    for fault in faults:
        until(lambda: rig.mouth("start", None) or (near_pin.state and far_pin.state))
        fault()
        both_off()
    rig.stop()
    far.stop()
    delivered, obeyed = watcher.on("command", "id"), far.told("command", "id")
    assert len(obeyed) >= 100
    assert len(set(delivered)) == len(delivered)
    assert obeyed == [one for one in rig.told("command", "id") if one in obeyed]
    assert not set(doomed) & set(delivered)
    assert not (near_pin.state or far_pin.state or rig.error or far.error)
