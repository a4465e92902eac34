"""The safety rules for one lathe, written plainly. It shares no code with the service.

"coolant" runs pin 17 for 3 s, and "dry" ends it. "spindle" (22) needs the coolant and a "yes", and is locked
out for 4 s. "reverse" (27) is interlocked with it. "lamp" is unproven. "halt" is a stop at the receiver only.
"""

import math

COOLANT, SPINDLE, REVERSE = 17, 22, 27
PIN_OF = {"coolant": COOLANT, "spindle": SPINDLE, "reverse": REVERSE}
RIVAL_OF = {SPINDLE: REVERSE, REVERSE: SPINDLE}
COOLANT_SECONDS, LOCKOUT_SECONDS, DEAD_SECONDS = 3, 4, 0.5
OPEN_SECONDS, CONFIRM_SECONDS, GLITCH_SECONDS, GAP_SECONDS = 3, 1, 0.25, 0.5
TTL_SECONDS, SILENCE_SECONDS, PAUSE_SECONDS = 1, 1.5, 0.25
NEVER = -math.inf


class Machine:
    """The pins at either end. `rose` gathers those that came on, however briefly."""

    def __init__(self):
        self.on, self.rose, self.waiting, self.permit = {}, set(), None, True
        self.now, self.spindle_at = 0, NEVER
        self.off_at = dict.fromkeys(RIVAL_OF, NEVER)

    def advance(self, now):
        if now - self.now > PAUSE_SECONDS:
            self.waiting = None
        self.now = now
        if now >= self.on.get(COOLANT, math.inf) + COOLANT_SECONDS:
            self.switch_off(COOLANT)
        if self.waiting and now >= self.off_at[RIVAL_OF[self.waiting]] + DEAD_SECONDS:
            self.switch_on(self.waiting)
            self.waiting = None

    def allows(self, word):
        unlocked = self.now >= self.spindle_at + LOCKOUT_SECONDS
        return self.permit and (word != "spindle" or (COOLANT in self.on and unlocked))

    def obey(self, word, *, fresh):
        pin = PIN_OF.get(word)
        if word == "dry":
            self.switch_off(COOLANT)
        elif pin and fresh and self.allows(word):
            if pin == SPINDLE:
                self.spindle_at = self.now
            if pin == COOLANT and pin not in self.on:
                self.switch_on(pin)
            elif pin not in self.on:
                self.switch_off(RIVAL_OF[pin])
                self.waiting = pin
                self.advance(self.now)

    def switch_on(self, pin):
        self.on[pin] = self.now
        self.rose.add(pin)

    def switch_off(self, *pins):
        for pin in (*pins, SPINDLE) if COOLANT in pins else pins:
            if self.waiting == pin:
                self.waiting = None
            if self.on.pop(pin, None) is not None:
                self.off_at[pin] = self.now


class Headset:
    """It appends (time, word, whether it may switch on) to `sent`. Without `has_pins` it only publishes."""

    def __init__(self, sent, *, has_pins):
        self.machine, self.sent, self.has_pins = Machine(), sent, has_pins
        self.open_until, self.asked_at, self.has_commanded = NEVER, NEVER, False
        self.frame_at = self.bad_since = None

    def stop(self):
        self.machine.switch_off(COOLANT, REVERSE)
        self.open_until, self.asked_at, self.has_commanded = NEVER, NEVER, False
        self.sent.append((self.machine.now, "stop", False))

    def set_permit(self, permit):
        if self.machine.permit and not permit:
            self.stop()
        self.machine.permit = permit

    def see(self, *, good):
        now = self.machine.now
        if self.frame_at is not None and now - self.frame_at > GAP_SECONDS:
            self.stop()
            self.bad_since = None
        self.frame_at, self.bad_since = now, None if good else self.bad_since or now
        if self.bad_since and now - self.bad_since >= GLITCH_SECONDS:
            self.stop()

    def reject(self):
        self.asked_at = NEVER

    def may_have_missed_stop(self):
        self.asked_at = NEVER
        if self.has_commanded:
            self.stop()

    def hear(self, word, *, late):
        now = self.machine.now
        was_asked, self.asked_at = now <= self.asked_at + CONFIRM_SECONDS, NEVER
        if word in ("stop", "halt"):
            self.stop()
        elif word == "yes":
            if was_asked and self.allows("spindle"):
                self.carry_out("spindle", late)
        elif word == "listen":
            self.open_until = self.open_until if late else now + OPEN_SECONDS
        elif now <= self.open_until and self.allows(word):
            if word != "spindle":
                self.carry_out(word, late)
            elif not late:
                self.asked_at = now

    def allows(self, word):
        return self.machine.allows(word) if self.has_pins else self.machine.permit

    def carry_out(self, word, late):
        if self.has_pins:
            self.machine.obey(word, fresh=not late)
        self.has_commanded |= not late
        self.sent.append((self.machine.now, word, not late and word != "lamp"))


class Receiver:
    def __init__(self, beat_at):
        self.machine, self.beat_at, self.in_touch, self.void_until = Machine(), beat_at, True, NEVER

    def stop_by_itself(self):
        self.machine.switch_off(COOLANT, REVERSE)
        self.void_until = self.machine.now

    def turn(self, messages, *, permit):
        now = self.machine.now
        if self.machine.permit and not permit:
            self.stop_by_itself()
        self.machine.permit = permit
        if self.in_touch and now - self.beat_at > SILENCE_SECONDS:
            self.stop_by_itself()
        for number, (sent_at, word, may_switch_on) in enumerate(messages):
            if word == "heartbeat":
                self.beat_at = sent_at
            elif word == "stop":
                self.machine.switch_off(COOLANT, REVERSE)
            elif word == "outsider's stop":
                self.stop_by_itself()
            else:
                overtaken = any(later.endswith("stop") for _, later, _ in messages[number:])
                fresh = now - sent_at <= TTL_SECONDS and sent_at > self.void_until and not overtaken
                self.machine.obey(word, fresh=fresh and may_switch_on)
        self.in_touch = now - self.beat_at <= SILENCE_SECONDS
