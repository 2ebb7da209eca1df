"""A transformer's products and their gradients in JAX, in the forms that XLA runs fast on a CPU.

Left to itself, XLA takes about twice as long over a training step.
"""

from typing import Any

import jax
import jax.numpy as jnp

from qeserve_export.architectures.transformer import Tensor


def _product(a: Tensor, b: Tensor) -> Tensor:
    return jnp.matmul(_rounded(a), _rounded(b), preferred_element_type=jnp.float32)


def _rounded(matrix: Tensor) -> Tensor:
    # Without the barrier, a transposition is folded into the product, which has no quick kernel.
    return jax.lax.optimization_barrier(matrix.astype(jnp.bfloat16))


def _transposed_product(wide: Tensor, narrow: Tensor) -> Tensor:
    """`wide.T @ narrow`, for which only the narrow matrix is transposed."""
    return jax.lax.optimization_barrier(_product(narrow.mT, wide)).mT


def _int8_product(x: Tensor, values: Tensor) -> Tensor:
    steps = jnp.abs(x).max(1, keepdims=True) / 127 + 1e-20
    rounded = jnp.round(x / steps).astype(jnp.int8)
    return jnp.dot(rounded, values, preferred_element_type=jnp.int32) * steps


@jax.custom_vjp
def frozen_product(x: Tensor, values: Tensor, transposed: Tensor, scales: Tensor) -> Tensor:
    """`x` times an int8 matrix that has no gradient, and is also given transposed."""
    return _int8_product(x, values) * scales


def _frozen_backward(int8: Any, gradient: Tensor) -> Any:
    _, transposed, scales = int8
    return _int8_product(gradient * scales, transposed), None, None, None


frozen_product.defvjp(lambda x, *int8: (frozen_product(x, *int8), int8), _frozen_backward)


@jax.custom_vjp
def thin_product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` in bfloat16, where one of `b`'s sides is short."""
    return _product(a, b)


def _thin_backward(factors: Any, gradient: Tensor) -> Any:
    a, b = factors
    of_b = _transposed_product(a, gradient) if len(b) > len(b.T) else _product(a.T, gradient)
    return _product(gradient, b.T), of_b


thin_product.defvjp(lambda a, b: (_product(a, b), (a.astype(jnp.bfloat16), b)), _thin_backward)


def attend(qkv: Tensor, visible: Tensor, heads: int) -> Tensor:
    """`Block.attend`, a row at a time, so that the attention weights stay in the cache."""

    def attend_row(row: tuple[Tensor, Tensor]) -> Tensor:
        length = len(row[0])
        query, key, value = row[0].reshape(length, 3, heads, -1).transpose(1, 2, 0, 3)
        attended = _attention(query / query.shape[2] ** 0.5, key, value, jnp.where(row[1], 0, -1e4))
        return attended.swapaxes(0, 1).reshape(length, -1)

    return jax.lax.map(attend_row, (qkv, visible))


@jax.custom_vjp
def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    return _attention_forward(query, key, value, bias)[0]


def _attention_forward(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Any:
    weights = jax.nn.softmax(_product(query, key.mT) + bias).astype(jnp.bfloat16)
    attended = _product(weights, value)
    return attended, (query, key, value, weights, attended)


def _attention_backward(saved: Any, gradient: Tensor) -> Any:
    query, key, value, weights, attended = saved
    mean = (gradient * attended).sum(2, keepdims=True)
    of_logits = weights * (_product(gradient, value.mT) - mean)
    of_key, of_value = _transposed_product(of_logits, query), _transposed_product(weights, gradient)
    return _product(of_logits, key), of_key, of_value, None


_attention.defvjp(_attention_forward, _attention_backward)
