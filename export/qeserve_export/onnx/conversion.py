"""From a Keras model to ONNX files, with the one signature that the service runs."""

import logging
import sys
from collections.abc import Callable, Iterator
from logging.handlers import BufferingHandler
from typing import Any

import keras
import onnx
import tensorflow as tf
import tf2onnx

from qeserve.bundles.manifest import FLOAT_GRAPH_FILE, GRAPH_FILE
from qeserve.errors import InputError
from qeserve.runtime.graph import INPUTS
from qeserve.text.pieces import Floats, Ids
from qeserve_export.architectures.aligned import AUXILIARY_OUTPUTS, PieceTable
from qeserve_export.architectures.transformer import Tensor, Transformer
from qeserve_export.keras_internals import nested_layers
from qeserve_export.onnx import fusion, quantisation
from qeserve_export.onnx.tables import Tables

OPSET = 17
# Rows of the zero matrix that replaces a table while tracing. TensorFlow would inline a tensor of
# up to 128 numbers as a constant, and the real table could then not be put back.
_BLANK_ROWS = 256


def trace(model: keras.Model) -> Any:
    """The model's served outputs, as a TensorFlow function of both sides' ids."""

    def forward(source: Tensor, translation: Tensor) -> dict[str, Tensor]:
        outputs = model([source, translation], training=False)
        return {name: value for name, value in outputs.items() if name not in AUXILIARY_OUTPUTS}

    signature = [
        tf.TensorSpec(tensor.shape, tf.int32, name)
        for tensor, name in zip(model.inputs, INPUTS, strict=True)
    ]
    return tf.function(forward, input_signature=signature, autograph=False)


def keras_runner(model: keras.Model) -> Callable[[Ids, Ids], dict[str, Floats]]:
    """What `Graph.run` does, done by Keras."""
    function = trace(model)
    return lambda *ids: {name: value.numpy() for name, value in function(*ids).items()}


def graph_files(model: keras.Model, *, int8: bool = False) -> dict[str, bytes]:
    """With `int8`, a transformer's matrices are rounded, in the model too."""
    if not any(isinstance(layer, Transformer) for layer in nested_layers(model)):
        return serialize(convert(model))
    tables = Tables(model, int8=int8)
    graph = _convert_with_tables(model, tables)
    graphs = {GRAPH_FILE: graph}
    if int8:
        graphs = {
            GRAPH_FILE: quantisation.in_int8(graph),
            FLOAT_GRAPH_FILE: quantisation.in_floats(graph),
        }
    return {name: graph.SerializeToString() for name, graph in graphs.items()} | tables.files()


def convert(model: keras.Model, *, fuse: bool = True) -> onnx.ModelProto:
    """`fuse=False` is tf2onnx's stock conversion, which the benchmarks compare against."""
    # tf2onnx holds dozens of copies of each constant in memory, so embeddings and piece tables are
    # traced as small zero matrices, and the real ones are put back afterwards.
    layers = nested_layers(model)
    embeddings = {x: x.embeddings for x in layers if type(x) is keras.layers.Embedding}
    piece_tables = {x: x.table for x in layers if isinstance(x, PieceTable)}
    tables = embeddings | piece_tables
    blanks = {x: tf.zeros((_BLANK_ROWS, t.shape[1]), t.dtype) for x, t in tables.items()}

    def look_up(layer: keras.layers.Layer, ids: Tensor) -> Tensor:
        return tf.gather(blanks[layer], tf.cast(ids, tf.int32))

    def embed(layer: keras.layers.Embedding, ids: Tensor, **_: Any) -> Tensor:
        return tf.cast(look_up(layer, ids), layer.compute_dtype)

    function = trace(model)
    if fuse:
        with (
            fusion.replaced_calls(embeddings, embed),
            fusion.replaced_calls(piece_tables, look_up, "rows"),
        ):
            _trace_fused(model, function)
    graph = _to_onnx(function)
    real = {id(blank): tables[layer] for layer, blank in blanks.items()}
    for name, captured in _take_captures(graph, function):
        table: Tensor = real.get(id(captured), captured)
        values = table.numpy()
        graph.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return graph


def _convert_with_tables(model: keras.Model, tables: Tables) -> onnx.ModelProto:
    """The weights are traced as arguments, and then turned from inputs into external data.

    tf2onnx would hold dozens of copies of any weight that the function captured.
    """
    plain = trace(model)
    variables = {f"weight_{n}": variable for n, variable in enumerate(model.weights)}

    def forward(source: Tensor, translation: Tensor, *weights: Tensor) -> Any:
        with keras.StatelessScope(list(zip(variables.values(), weights, strict=True))):
            return plain.python_function(source, translation)

    specs = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in variables.items()]
    signature = [*plain.input_signature, *specs]
    function = tf.function(forward, input_signature=signature, autograph=False)
    _trace_fused(model, function)
    graph = _to_onnx(function)
    for name, captured in _take_captures(graph, function):
        graph.graph.initializer.append(onnx.numpy_helper.from_array(captured.numpy(), name))
    for node in [node for node in graph.graph.input if node.name in variables]:
        name, path = node.name, variables[node.name].path
        graph.graph.input.remove(node)
        graph.graph.initializer.append(tables.initializer(path, name))
        if (scales := quantisation.scales_of(path)) in tables.index:
            graph.graph.initializer.append(tables.initializer(scales, quantisation.scales_of(name)))
    return graph


def _trace_fused(model: keras.Model, function: Any) -> None:
    dense = [x for x in nested_layers(model) if type(x) is keras.layers.Dense]
    with fusion.stand_ins(model), fusion.replaced_calls(dense, _dense):
        function.get_concrete_function()


def _to_onnx(function: Any) -> onnx.ModelProto:
    # tf2onnx logs what it cannot convert, and returns a broken graph.
    logger, errors = logging.getLogger("tf2onnx"), BufferingHandler(sys.maxsize)
    logger.handlers, logger.propagate = [errors], False
    logger.setLevel(logging.ERROR)
    graph: onnx.ModelProto = tf2onnx.convert.from_function(
        function, function.input_signature, opset=OPSET, custom_ops={fusion.STAND_IN: fusion.DOMAIN}
    )[0]
    if errors.buffer:
        cause = errors.buffer[0].getMessage().partition("\n")[0].partition(" (fct=")[0]
        raise InputError(f"tf2onnx cannot convert this model: {cause}")
    fusion.fuse(graph)
    return graph


def _take_captures(graph: onnx.ModelProto, function: Any) -> Iterator[tuple[str, Tensor]]:
    """Remove the graph inputs that tf2onnx made of captured tensors, and yield those by name."""
    inputs = {node.name: node for node in graph.graph.input}
    for captured, placeholder in function.get_concrete_function().graph.captures:
        if placeholder.name in inputs:
            graph.graph.input.remove(inputs[placeholder.name])
            yield placeholder.name, captured


def _dense(layer: keras.layers.Dense, x: Tensor, **_: Any) -> Tensor:
    """`Dense` as a plain matrix product. Keras reshapes around it, adding seven ONNX nodes."""
    product = tf.matmul(x, layer.kernel)
    return layer.activation(product + layer.bias if layer.use_bias else product)


def serialize(graph: onnx.ModelProto) -> dict[str, bytes]:
    """The graph's files. Each quantised table gets its own, which training never changes."""
    files: dict[str, bytes] = {}
    for tensor in graph.graph.initializer:
        if tensor.data_type == onnx.TensorProto.UINT8 and len(tensor.dims) == 2 and tensor.raw_data:
            name = f"table{len(files)}.bin"
            files[name] = tensor.raw_data
            onnx.external_data_helper.set_external_data(tensor, name, 0, len(tensor.raw_data))
            tensor.ClearField("raw_data")
    return {GRAPH_FILE: graph.SerializeToString(), **files}
