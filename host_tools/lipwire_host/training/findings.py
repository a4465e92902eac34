"""What the owner of the recordings should know after a training."""

from lipwire_host.recordings.copies import copy_notes
from lipwire_host.training.calibration.advice import advice, decoy_advice
from lipwire_host.training.calibration.calibrate import Trained
from lipwire_host.trials import tally


def findings(trained: Trained) -> list[str]:
    decoys, tested = trained.decoy_words, tally(trained.trials, trained.tried.knows).known
    return [
        *([f"Decoys, since the grammar lacks them: {', '.join(decoys)}"] if decoys else []),
        *(f"Left out: {why}" for why in trained.left_out),
        *copy_notes(trained.copies).values(),
        *advice(trained.model, trained.suspects),
        *decoy_advice(trained.lost_to_decoys, len(tested)),
    ]
