"""Loading .keras and Keras 2 .h5 models, in safe mode."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import keras
from keras import layers, ops

from qeserve.errors import InputError, one_line
from qeserve_export.architectures.layers import AttentionLayer, clipped_sigmoid
from qeserve_export.architectures.transformer import Tensor
from qeserve_export.keras_internals import nested_layers

_MODELS = ("Functional", "Model", "Sequential")
# What Keras 2 models call, outside any layer, to make a mask for the `AttentionLayer`.
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "math.not_equal": lambda x, y: ops.not_equal(x, y),
    "__operators__.ne": lambda x, other: ops.not_equal(x, other),
    "math.greater": lambda x, y: ops.greater(x, y),
    "cast": lambda x, dtype: ops.cast(x, dtype),
    "expand_dims": lambda x, axis: ops.expand_dims(x, axis),
}


class _Keras2Function(layers.Layer):
    def __init__(self, function: str, arguments: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._function, self._arguments = _FUNCTIONS[function], arguments

    def call(self, x: Tensor) -> Tensor:
        return self._function(x, **self._arguments)


def load_model(path: Path) -> keras.Model:
    if h5py.is_hdf5(path):
        return _load_keras2(path)
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is neither a .keras nor an .h5 model")
    try:
        with zipfile.ZipFile(path) as archive:
            config = json.loads(archive.read("config.json"))
    except (KeyError, ValueError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a .keras model: it has no readable config.json") from None
    return _load(path, config)


def _load_keras2(path: Path) -> keras.Model:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(path, Path(folder, "model.h5")))
        with h5py.File(copy, "r+") as file:
            if "model_config" not in file.attrs:
                raise InputError(
                    f"{path} holds weights but no model: for a deepQuest checkpoint give --config, "
                    "and otherwise save with model.save()"
                )
            config = json.loads(file.attrs["model_config"])
            if not str(file.attrs.get("keras_version", "2")).startswith("3"):
                for layer in _layers(config):
                    _modernise(layer)
                file.attrs["model_config"] = json.dumps(config)
        model = _load(copy, config)
    # In Keras 2 these layers pass their mask on to the next layer. In Keras 3 they do not.
    for inner in nested_layers(model):
        if isinstance(inner, layers.RNN | layers.Bidirectional | layers.TimeDistributed):
            inner.supports_masking = True
    return model


def _modernise(layer: dict[str, Any]) -> None:
    """Rewrite a Keras 2 layer's config in place, so that Keras 3 computes the same."""
    config = layer["config"]
    if config.pop("time_major", False):
        raise InputError(f"layer {config['name']} is time-major, which is not reproduced")
    config.pop("implementation", None)
    if layer["class_name"] == "GRU":
        config.setdefault("reset_after", False)
    for key in ("activation", "recurrent_activation"):
        if config.get(key) == "hard_sigmoid":
            config[key] = keras.activations.serialize(clipped_sigmoid)
    if layer["class_name"] == "TFOpLambda":
        if config["function"] not in _FUNCTIONS:
            raise InputError(
                f"the model calls tf.{config['function']} outside a layer: "
                "use a built-in Keras layer for it and save the model again"
            )
        *source, arguments = layer["inbound_nodes"][0]
        config["arguments"] = {name: value for name, value in arguments.items() if name != "name"}
        layer["inbound_nodes"] = [[[*source, {}]]]


def _load(path: Path, config: dict[str, Any]) -> keras.Model:
    custom: dict[str, object] = {"TFOpLambda": _Keras2Function}
    for layer in _layers(config):
        kind, name = layer["class_name"], layer["config"].get("name")
        registered = layer.get("registered_name") or kind
        if kind == "Lambda":
            raise InputError(
                f"layer {name} is a Lambda, whose code is never run: replace it with built-in "
                "layers or keras.ops, copy the weights over, and save the model again"
            )
        if kind.rpartition(">")[2] == "AttentionLayer":
            custom[registered] = AttentionLayer
        elif not (
            kind in (*_MODELS, *custom)
            or hasattr(layers, kind)
            or (layer.get("module") or "").startswith(("keras.src.ops", "keras.ops"))
            or registered.startswith("qeserve>")
        ):
            raise InputError(
                f"layer {name} is of the unknown class {kind}: rebuild it from built-in Keras "
                "layers and the AttentionLayer, copy the weights over, and save the model again"
            )
    try:
        return keras.saving.load_model(path, custom, compile=False, safe_mode=True)
    except Exception as error:  # Keras raises many types of exception for a bad file
        raise InputError(f"Keras cannot load the model: {one_line(error)[:400]}") from None


def _layers(layer: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A model's or layer's description, and those of all the layers inside it."""
    yield layer
    config = layer["config"]
    wrapped = (config.get(key) for key in ("layer", "backward_layer", "cell"))
    for inner in (*config.get("layers", ()), *filter(None, wrapped)):
        yield from _layers(inner)
