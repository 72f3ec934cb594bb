"""The compiled forward pass of a tanh network, for flying one vehicle or a few."""

import numpy as np
from numpy.typing import NDArray

from ..sim.simd import inline, kernel

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]
"""A weight matrix of shape (outputs, inputs), and a bias."""

_f32 = np.float32


def pack(layers: list[Layer]) -> tuple[Floats, NDArray[np.int64]]:
    """One parameter vector, with a row of weights per input, and the width of every layer."""
    parts = [part for weight, bias in layers for part in (bias, weight.T.ravel())]
    widths = [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]
    return np.concatenate(parts).astype(np.float32), np.array(widths, np.int64)


@inline
def _clipped(x: np.float32, limit: np.float32) -> np.float32:
    """NaN passes through, so that a filter sees it and does not take it for full throttle."""
    x = limit if x > limit else x
    return -limit if x < -limit else x


@inline
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction at half the argument, doubled. Unlike libm's, it vectorises."""
    y = _f32(0.5) * _clipped(x, _f32(9))
    s = y * y
    p = y * (_f32(135135) + s * (_f32(17325) + s * (_f32(378) + s)))
    q = _f32(135135) + s * (_f32(62370) + s * (_f32(3150) + s * _f32(28)))
    return _f32(2) * p * q / (p * p + q * q)


@kernel(fastmath={"contract"})
def forward(
    parameters: Floats, widths: NDArray[np.int64], limit: float, inputs: Floats, outputs: Floats
) -> None:
    """Fill each row of `outputs`, clipped to `limit`, from the start of that row of `inputs`."""
    x, y = np.empty(widths.max(), np.float32), np.empty(widths.max(), np.float32)
    for row in range(inputs.shape[0]):
        for i in range(widths[0]):
            x[i] = inputs[row, i]
        start = 0
        for layer in range(1, len(widths)):
            width = widths[layer]
            bias = parameters[start : start + width]
            for j in range(width):
                y[j] = bias[j]
            for i in range(widths[layer - 1]):
                start += width
                weights, value = parameters[start : start + width], x[i]
                for j in range(width):
                    y[j] += weights[j] * value
            start += width
            for j in range(width):
                x[j] = _tanh(y[j])
        for j in range(widths[-1]):
            outputs[row, j] = _clipped(y[j], _f32(limit))
