"""Keras models, and their conversion to bundles."""

import os
import warnings

# Keras and TensorFlow read these variables once, on import. Conversion traces TensorFlow graphs,
# so it needs that backend, whichever the user's ~/.keras/keras.json names.
# Only the training stage in the recipe of `accurate` runs on another backend.
os.environ["KERAS_BACKEND"] = os.environ.get("QESERVE_KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Small models gain nothing from oneDNN, whose notice on standard error cannot be turned off.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Keras warns that its own recurrent layers drop the mask. Later layers get theirs as an argument.
warnings.filterwarnings(
    "ignore", r"Layer .* \(of type (Bidirectional|LSTM|GRU)\) was passed an input"
)
