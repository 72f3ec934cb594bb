"""A tanh multilayer perceptron, forwards and backwards, on up to `CHUNK` samples at a time.

All layers of both networks lie in one flat vector, each as its weights and then its bias. Hidden
weights are stored input by output, and the few rows of the last layer's output by input, so that
products run along the wide side. Padding is zero and stays zero, since its gradient is zero.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from .matmul import (
    Floats,
    padded,
    product_plus,
    product_times_tanh_slope,
    routine,
    row_products_plus,
    tanh_of_product_plus,
    transpose,
)

CHUNK = 64
"""Samples that pass through together: few enough for their activations to stay in cache."""


class Network(NamedTuple):
    layers: NDArray[np.int64]
    """For each layer: its offset in the flat vector, and the rows and columns of its weights."""
    activations: Floats
    """(layer, sample, unit). The last layer's are the network's output."""
    slopes: Floats
    """The loss's derivative by each layer's sums, shaped as `activations`."""
    transposed: Floats
    """(layer, output, input): hidden weights as the backward pass reads them."""
    ones: Floats


@intrinsic
def _matrix_at(_: Any, flat: Any, offset: Any, rows: Any, columns: Any) -> Any:
    """View part of a vector as a matrix. Numba's `reshape` costs as much as a small product."""
    kind = types.Array(flat.dtype, 2, "A")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(flat)(context, builder, values[0])
        view = context.make_array(kind)(context, builder)
        strides = [builder.mul(values[3], source.itemsize), source.itemsize]
        start = builder.gep(source.data, [values[1]])
        populate_array(view, start, values[2:], strides, source.itemsize, meminfo=None)
        return view._getvalue()

    return kind(flat, types.intp, types.intp, types.intp), emit


@njit(inline="always")
def _block(flat: Floats, network: Network, layer: int) -> tuple[Floats, Floats]:
    """A layer's weights and bias."""
    offset, rows, columns = network.layers[layer]
    bias = _matrix_at(flat, offset + rows * columns, 1, columns)
    return _matrix_at(flat, offset, rows, columns), bias


@routine
def forward(network: Network, parameters: Floats, inputs: Floats) -> None:
    """Fill `network.activations`. Columns of `inputs` beyond the first layer's are ignored."""
    count, last = inputs.shape[0], len(network.layers) - 1
    below = inputs
    for layer in range(last):
        weights, bias = _block(parameters, network, layer)
        out = network.activations[layer, :count, : bias.size]
        tanh_of_product_plus(out, below[:, : len(weights)], weights, bias)
        below = out
    weights, bias = _block(parameters, network, last)
    row_products_plus(network.activations[last], below, weights, bias)


@routine
def prepare_backward(network: Network, parameters: Floats) -> None:
    """Call whenever the parameters have changed."""
    for layer in range(1, len(network.layers) - 1):
        transpose(network.transposed[layer], _block(parameters, network, layer)[0])


@routine
def backward(network: Network, parameters: Floats, gradient: Floats, inputs: Floats) -> None:
    """Add to `gradient`, given a `forward` on these inputs and the last layer's `slopes`."""
    count, last = inputs.shape[0], len(network.layers) - 1
    ones = network.ones[:, :count]
    weights, bias = _block(gradient, network, last)
    units, width = weights.shape
    slopes = network.slopes[last, :count, :units]
    product_plus(weights, slopes.T, network.activations[last - 1, :count, :width], weights)
    product_plus(bias, ones, network.slopes[last, :count, : padded(units)], bias)
    above = _block(parameters, network, last)[0]
    for layer in range(last - 1, -1, -1):
        weights, bias = _block(gradient, network, layer)
        fan_in, fan_out = weights.shape
        own = network.slopes[layer, :count, :fan_out]
        product_times_tanh_slope(own, slopes, above, network.activations[layer, :count, :fan_out])
        below = network.activations[layer - 1, :count, :fan_in] if layer else inputs[:, :fan_in]
        product_plus(weights, below.T, own, weights)
        product_plus(bias, ones, own, bias)
        slopes, above = own, network.transposed[layer, :fan_out, :fan_in]
