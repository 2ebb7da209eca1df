"""Keras models, and their conversion to bundles."""

import os
import warnings

# Both are read once, on import. Conversion traces TensorFlow graphs, whatever keras.json says.
os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Small models gain nothing from oneDNN, whose notice on standard error cannot be turned off.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Keras says this of its own recurrent layers. The layers after them are given their masks by name.
warnings.filterwarnings(
    "ignore", r"Layer .* \(of type (Bidirectional|LSTM|GRU)\) was passed an input"
)
