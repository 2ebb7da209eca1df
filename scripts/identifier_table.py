"""Write py3langid's model in the form that `qeserve.flags.identifier` reads.

As py3langid ships it, the model takes half a second to load, and 76 MB. Here a hash table takes the
place of its automaton, and each weight is a byte. Run this after upgrading py3langid.
"""

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from qeserve.flags.identifier import NGRAM_LENGTHS, TABLE, WEIGHT_STEP
from qeserve.languages import primary_language


def ngram_features(model: LanguageIdentifier) -> dict[bytes, int]:
    """Each n-gram, shortest first, with its row of the weights. The automaton spells them out."""
    moves = np.asarray(model.tk_nextmove).reshape(-1, 256)
    is_seen = np.arange(len(model.tk_row)) == 0
    found = [(b"", 0)]
    for ngram, state in found:
        targets = moves[model.tk_row[state]]
        for byte in np.flatnonzero(~is_seen[targets]).tolist():
            is_seen[targets[byte]] = True
            found.append((ngram + bytes([byte]), int(targets[byte])))
    return {
        ngram: model.tk_output[state]
        for ngram, state in found
        if len(ngram) in NGRAM_LENGTHS and model.tk_output[state] >= 0
    }


def main() -> None:
    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    features = ngram_features(model)
    log_probabilities = model.nb_ptc[list(features.values())].astype(np.float32)
    weights = np.round((log_probabilities - log_probabilities.min()) / WEIGHT_STEP)
    # The first row stands for every n-gram that the model lacks.
    np.savez_compressed(
        TABLE,
        ngrams=np.array([0, *(int.from_bytes(ngram, "little") for ngram in features)], np.uint64),
        weights=np.pad(weights.astype(np.uint8), ((1, 0), (0, 0))),
        priors=model.nb_pc,
        languages=[primary_language(label) for label in model.nb_classes],
    )


if __name__ == "__main__":
    main()
