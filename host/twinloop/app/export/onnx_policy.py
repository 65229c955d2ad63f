"""A policy's network as ONNX, checked against the original."""

from pathlib import Path

import numpy as np

from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError, TwinloopError, missing_extra
from twinloop.core.files import new_file
from twinloop.core.policy_file import PolicyFile
from twinloop.envs.loop import OBSERVATION_LIMIT

try:
    import onnx
    import onnxruntime
    from onnx import helper
except ModuleNotFoundError as missing:
    raise missing_extra("Exporting to ONNX", "onnx") from missing

# Old enough for the runtimes of small boards.
OPSET, IR_VERSION = 13, 7
CHECKED_OBSERVATIONS = 2000
# Of actions from -1 to 1. Rounding alone stays far below this.
TOLERANCE = 1e-3


def write_onnx(policy: PolicyFile, out: Path) -> float:
    """Returns the largest difference between its actions and the original's."""
    if policy.header.recurrent:
        raise InputError("This policy has a memory. Only feed-forward ones are written as ONNX.")
    with new_file(out) as partial:
        model = _model(policy)
        onnx.checker.check_model(model, full_check=True)
        data = model.SerializeToString()
        difference = _largest_difference(data, policy)
        if not difference <= TOLERANCE:
            raise TwinloopError(
                f"The ONNX model's actions differ from the policy's by {difference:.2g}, "
                "so it was not written."
            )
        partial.write_bytes(data)
    return difference


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, name: str, values: Floats | float) -> str:
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    def apply(self, operator: str, *inputs: str) -> str:
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], output))
        return output


def _model(policy: PolicyFile) -> onnx.ModelProto:
    graph, header, weights = _Graph(), policy.header, policy.weights
    values = graph.apply("Sub", "observation", graph.constant("input.mean", weights.mean))
    values = graph.apply("Div", values, graph.constant("input.scale", weights.scale))
    for index, (matrix, bias) in enumerate(weights.layers):
        if index and header.activation == "swish":
            values = graph.apply("Mul", values, graph.apply("Sigmoid", values))
        elif index:
            values = graph.apply(header.activation.title(), values)
        layer = f"layer{index}"
        factors = graph.constant(f"{layer}.weight", matrix.T), graph.constant(f"{layer}.bias", bias)
        values = graph.apply("Gemm", values, *factors)
    if header.squash == "tanh":
        graph.apply("Tanh", values)
    else:
        graph.apply("Clip", values, graph.constant("lowest", -1), graph.constant("highest", 1))
    graph.nodes[-1].output[0] = "action"

    def batch(name: str, size: int) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])]

    inputs = batch("observation", header.interface.observation_size)
    outputs = batch("action", header.interface.action_size)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="twinloop",
    )
    helper.set_model_props(model, {"twinloop": header.model_dump_json()})
    return model


def _largest_difference(model: bytes, policy: PolicyFile) -> float:
    """Over observations from the middle of those met in training to far outside them."""
    size = policy.header.interface.observation_size
    spreads = np.geomspace(0.1, 5, CHECKED_OBSERVATIONS)[:, None]
    noise = np.random.default_rng(0).standard_normal((CHECKED_OBSERVATIONS, size))
    drawn = policy.weights.mean + policy.weights.scale * spreads * noise
    observations = drawn.clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT).astype(np.float32)
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (actions,) = session.run(None, {"observation": observations})
    return float(np.abs(actions - policy.network().act(observations)).max())
