"""A pin or a coil goes on, and a register is set, only with a button, a confirmation, or a reliable model."""

from itertools import islice
from typing import TYPE_CHECKING

from lipwire.errors import SettingError
from lipwire.events import Command
from lipwire.names import name_key
from lipwire.service.bindings import Bindings
from lipwire.service.config.reading import key_path
from lipwire.service.config.schema import CommandRule, HeadsetCommand, HeadsetConfig, ReceiverConfig
from lipwire.service.config.sentence_checks import MAX_TUNED_SENTENCES, confused, sentences_of

if TYPE_CHECKING:
    from lipwire.model.manifest import Manifest

MIN_HELD_OUT = 12
MIN_EXAMPLES = 3  # of the command, or of each word of its sentences
MIN_BEST_GUESS_RIGHT = 0.9
MAX_WRONG = 0.05
MIN_DECOY_SECONDS = 2.0
# Cross-validation measures 0.5. The threshold is 0.16 nat lower at 0.6, and 0.55 nat lower at 0.8.
MAX_UNGUARDED_SENSITIVITY, MAX_CONFIRMING_SENSITIVITY = 0.6, 0.8
MAX_QUOTED = 40  # characters, so that a reason fits in a message

ADVICE = (
    'Add a confirmation (confirm = "WORD") or a button (gate.mode = "button") at the headset, or use a model '
    "that has earned it: cross-validated well, with decoys learnt and no look-alike of this command."
)


def switches_on(rule: CommandRule) -> bool:
    return bool(rule.registers) or any(action.action != "off" for action in rule.actions)


def check_evidence(config: HeadsetConfig, manifest: "Manifest | None") -> None:
    """Refuses a command that switches one of the headset's own pins on without evidence."""
    for name, rule in config.commands.items():
        if switches_on(rule) and (reason := missing_evidence(config, manifest, name, rule)):
            raise _refusal(name, rule, reason)


def check_receiver_evidence(receiver: ReceiverConfig, headset: HeadsetConfig, manifest: "Manifest") -> None:
    """The same for a receiver's pins, where both files are at hand."""
    grammar = manifest.grammar
    for name, rule in receiver.commands.items():
        sentences = sentences_of(name, rule, grammar) if switches_on(rule) else ()
        for sentence in islice(sentences, MAX_TUNED_SENTENCES):
            slots = grammar.slots_of(sentence.split()) if grammar else None
            if reason := unproven(headset, manifest, Command(sentence, 0, 0, 0, 1, slots)):
                raise _refusal(name, rule, reason)


def _refusal(name: str, rule: CommandRule, reason: str) -> SettingError:
    does = "sets a register" if rule.registers else f"switches a {'pin' if rule.gpio else 'coil'} on"
    return SettingError(f"{key_path('commands', name)} {does}, but {reason}. {ADVICE}")


def unproven(config: HeadsetConfig, manifest: "Manifest", command: Command) -> str | None:
    """Why a recognised command may not switch a receiver's pin on, or None if it may."""
    table = Bindings(config.commands).find(command.command, command.slots)
    # The receiver's table may be narrower than the headset's, so the sentence is judged by itself.
    rule = table.rule.model_copy(update={"slots": {}}) if table else HeadsetCommand()
    return missing_evidence(config, manifest, command.command, rule)


def missing_evidence(
    config: HeadsetConfig, manifest: "Manifest | None", name: str, rule: HeadsetCommand
) -> str | None:
    """Why this table may not switch a pin on, as a clause to follow "but"; or None if it may."""
    if rule.stop:  # which passes any gate, at a lower threshold
        return "it is a stop command at the headset"
    has_button = config.gate.needs_button
    if has_button and not rule.urgent:
        return None
    flaws = ["urgent bypasses the button (remove it to use the button)"] if has_button else []
    if rule.confirm is not None:
        if _sensitivity(config, _rule_of(config, rule.confirm)) <= MAX_CONFIRMING_SENSITIVITY:
            return None
        flaws.append(f"the sensitivity of its confirmation is above {MAX_CONFIRMING_SENSITIVITY}")
    if manifest is None:  # a project that is being edited
        return " and ".join([*flaws[-1:], "no model has been trained with these commands yet"])
    unearned = (
        _command_flaw(manifest, name, rule) or _model_flaw(manifest) or _setting_flaw(config, manifest, rule)
    )
    return " and ".join([*flaws[-1:], unearned]) if unearned else None


def _rule_of(config: HeadsetConfig, name: str) -> HeadsetCommand:
    rules = (rule for table, rule in config.commands.items() if name_key(table) == name_key(name))
    return next(rules, HeadsetCommand())


def _sensitivity(config: HeadsetConfig, rule: HeadsetCommand) -> float:
    return config.recognition.sensitivity if rule.sensitivity is None else rule.sensitivity


def _setting_flaw(config: HeadsetConfig, manifest: "Manifest", rule: HeadsetCommand) -> str | None:
    """A setting under which the figures of the cross-validation do not hold."""
    if _sensitivity(config, rule) > MAX_UNGUARDED_SENSITIVITY:
        return f"its sensitivity is above {MAX_UNGUARDED_SENSITIVITY}"
    if manifest.hearing and not config.microphone.use:
        return "the model was cross-validated with sound, and microphone.use is false"
    return None


def _model_flaw(manifest: "Manifest") -> str | None:
    if manifest.method != "default":  # the others' rejection of unknown words is not tuned
        return "the model's method is one for comparison, not the default"
    if not (manifest.training and (counts := manifest.training.validation)):
        return "the model was never cross-validated"
    if counts.examples < MIN_HELD_OUT:
        return f"the model was cross-validated on {counts.examples} examples, and needs {MIN_HELD_OUT}"
    if counts.nearest_right < MIN_BEST_GUESS_RIGHT * counts.examples:
        return (
            f"the model's best guess was right for {counts.nearest_right} of {counts.examples} examples "
            f"in cross-validation, and needs {MIN_BEST_GUESS_RIGHT:.0%}"
        )
    if counts.wrong > MAX_WRONG * counts.examples:
        return (
            f"the model fired wrongly on {counts.wrong} of {counts.examples} examples "
            f"in cross-validation, and {MAX_WRONG:.0%} is the most"
        )
    if not manifest.states.decoy:
        return "the model has learnt no decoys"
    if (seconds := manifest.training.decoy_seconds) < MIN_DECOY_SECONDS:
        return f"the model has learnt {seconds:g} s of decoys, and needs {MIN_DECOY_SECONDS:g}"
    return None


def _command_flaw(manifest: "Manifest", name: str, rule: HeadsetCommand) -> str | None:
    grammar = manifest.grammar
    sentences = list(islice(map(name_key, sentences_of(name, rule, grammar)), MAX_TUNED_SENTENCES + 1))
    words = {word for sentence in sentences for word in (sentence.split() if grammar else [sentence])}
    too_many = len(sentences) > MAX_TUNED_SENTENCES
    if too_many:  # any word may be in one of the rest
        words = set(map(name_key, manifest.commands))
    # Two sentences of one table differ in meaning if a slot goes to a register.
    if grammar and not too_many and not any(register.slot for register in rule.registers):
        pair = confused(name, rule, manifest.look_alikes, grammar)
    else:
        pair = next((pair for pair in manifest.look_alikes if words & set(map(name_key, pair))), None)
    if pair:
        return f'the model confuses "{pair[0][:MAX_QUOTED]}" with "{pair[1][:MAX_QUOTED]}"'
    training = manifest.training
    counts = training.examples if training and training.validation else ()
    for word, count in zip(manifest.commands, counts, strict=False):
        if name_key(word) in words and count < MIN_EXAMPLES:
            return (
                f'the model has too few examples of "{word[:MAX_QUOTED]}": {count}, and needs {MIN_EXAMPLES}'
            )
    return None
