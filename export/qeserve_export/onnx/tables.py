"""A transformer's weights as ONNX external data, which tf2onnx never has to hold."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import keras
import numpy as np
import onnx
import orjson
from numpy.typing import NDArray

from qeserve_export.architectures.transformer import Block
from qeserve_export.int8 import quantise
from qeserve_export.keras_internals import nested_layers

INDEX_FILE = "weights.json"
# A file takes tensors until it would pass this size, which Git hosts accept without complaint.
_FILE_BYTES = 40_000_000
_ALIGNMENT = 64


class Entry(NamedTuple):
    file: str
    offset: int
    dtype: str
    shape: list[int]


class Tables:
    """The model's weights by path. A matrix in int8 has its scales under `<path>/scales`."""

    def __init__(self, model: keras.Model, *, int8: bool) -> None:
        """With `int8`, the model itself is left with the rounded weights."""
        self.index: dict[str, Entry] = {}
        self._contents: dict[str, bytearray] = {}
        rounded = {id(matrix) for matrix in block_matrices(model)} if int8 else set()
        for variable in model.weights:
            values = variable.numpy()
            if id(variable) in rounded:
                values, scales = quantise(values)
                variable.assign(values * scales)
                self._add(f"{variable.path}/scales", scales)
            self._add(variable.path, values)

    def _add(self, path: str, values: NDArray[Any]) -> None:
        # Training leaves the piece embeddings as they are, so they have files of their own.
        names = (f"{'pieces' if '/pieces/' in path else 'weights'}{n}.bin" for n in count())
        for name in names:
            content = self._contents.setdefault(name, bytearray())
            if not content or len(content) + values.nbytes <= _FILE_BYTES:
                break
        content += bytes(-len(content) % _ALIGNMENT)
        self.index[path] = Entry(name, len(content), values.dtype.name, [*values.shape])
        content += values.tobytes()

    def initializer(self, path: str, name: str) -> onnx.TensorProto:
        file, offset, dtype, shape = self.index[path]
        data_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        tensor = onnx.TensorProto(
            name=name, dims=shape, data_type=data_type, data_location=onnx.TensorProto.EXTERNAL
        )
        length = int(np.prod(shape)) * np.dtype(dtype).itemsize
        for key, value in {"location": file, "offset": offset, "length": length}.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor

    def files(self) -> dict[str, bytes]:
        """The tables and their index. This empties the buffers, since they may be gigabytes."""
        files = {name: bytes(self._contents.pop(name)) for name in list(self._contents)}
        return files | {INDEX_FILE: orjson.dumps(self.index, default=list)}


def block_matrices(model: keras.layers.Layer) -> Iterable[keras.Variable]:
    """The large matrices, which are nearly all of a transformer's work."""
    blocks = (layer for layer in nested_layers(model) if isinstance(layer, Block))
    return [variable for block in blocks for variable in block.weights if variable.ndim == 2]


def restore_weights(model: keras.layers.Layer, files: dict[str, bytes]) -> None:
    index = {path: Entry(*entry) for path, entry in orjson.loads(files[INDEX_FILE]).items()}

    def read(path: str) -> NDArray[Any]:
        file, offset, dtype, shape = index[path]
        return np.frombuffer(files[file], dtype, int(np.prod(shape)), offset).reshape(shape)

    for variable in model.weights:
        values, scales = read(variable.path), f"{variable.path}/scales"
        variable.assign(values * read(scales) if scales in index else values)
