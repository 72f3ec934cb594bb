"""A policy as an ONNX model, for runtimes that have no Python."""

import json
from pathlib import Path

import numpy as np

from .. import __version__
from ..sim.errors import WindwardError
from ..sim.files import write_atomically
from .policy import Policy

_OPSET, _IR_VERSION = 13, 7  # old enough for embedded runtimes


def onnx_bytes(policy: Policy) -> bytes:
    """The graph from `observation` (batch, O) to `action` (batch, A), with the header inside."""
    try:
        from onnx import TensorProto, checker, helper, numpy_helper
    except ImportError:
        raise WindwardError("ONNX export needs an extra: pip install 'windward[onnx]'") from None

    limit = np.array(policy.action_limit, np.float32)
    constants = {"lowest": np.array(-limit), "highest": limit}
    nodes, value = [], "observation"
    for k, (weight, bias) in enumerate(policy.layers):
        constants |= {f"weight_{k}": weight, f"bias_{k}": bias}
        inputs = [value, f"weight_{k}", f"bias_{k}"]
        nodes.append(helper.make_node("Gemm", inputs, [f"sum_{k}"], transB=1))
        if k < len(policy.layers) - 1:
            value = f"hidden_{k}"
            nodes.append(helper.make_node("Tanh", [f"sum_{k}"], [value]))
        else:
            nodes.append(helper.make_node("Clip", [f"sum_{k}", "lowest", "highest"], ["action"]))
    observation, action = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in (("observation", policy.observation_size), ("action", policy.action_size))
    )
    initialisers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "policy", [observation], [action], initialisers),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="windward",
        producer_version=__version__,
    )
    helper.set_model_props(model, {"windward": json.dumps(policy.describe())})
    checker.check_model(model)
    return bytes(model.SerializeToString())


def export_onnx(policy: Policy, path: Path) -> None:
    write_atomically(path, onnx_bytes(policy))
