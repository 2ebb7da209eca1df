"""Every use of Keras's private attributes, for what its public API does not offer.

A release of Keras may change them, so pyproject.toml allows only the minor version that is tested.
"""

from typing import Any

import keras

from qeserve_export.architectures.transformer import Tensor

# One call of a layer or operation. It has `operation`, `input_tensors` and `outputs`.
Node = Any


def nested_layers(layer: keras.layers.Layer) -> list[keras.layers.Layer]:
    """The layer or model itself, and all layers inside it at any depth."""
    return list(layer._flatten_layers())


def nodes(model: keras.Model) -> list[Node]:
    """The nodes of a functional model's graph, without those inside its nested models."""
    return [node for level in model._nodes_by_depth.values() for node in level]


def producing_node(tensor: Tensor) -> Node:
    """The node that has this symbolic tensor among its outputs."""
    operation, index, _ = tensor._keras_history
    return operation._inbound_nodes[index]
