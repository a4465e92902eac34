"""The int8 network as a .tflite file, for other firmware."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from lipwire.arrays import Int8s, Int32s
from lipwire.model.tables import GAIN_BITS, Network

HIDDEN_ZERO = -128  # ReLU outputs are never negative, so they use all 256 levels


def to_tflite(network: Network) -> bytes:
    """Fully connected layers. Activations have scale 1, so each row's gain is its weights' scale."""
    model, graph = schema.ModelT(), schema.SubGraphT()
    model.version, model.buffers, model.subgraphs = 3, [schema.BufferT()], [graph]
    graph.tensors, graph.operators = [], []

    def tensor(
        name: str, shape: tuple[int, ...], scales: list[float], zero: int, data: Int8s | Int32s | None
    ) -> int:
        made = schema.TensorT()
        made.name, made.shape, made.type = name, list(shape), schema.TensorType.INT8
        made.quantization = schema.QuantizationParametersT()
        made.quantization.scale, made.quantization.zeroPoint = scales, [zero] * len(scales)
        if data is not None:
            made.type = schema.TensorType.INT32 if data.dtype == np.int32 else schema.TensorType.INT8
            made.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = data.ravel().view(np.uint8)
        graph.tensors.append(made)
        return len(graph.tensors) - 1

    flowing = tensor("features", (1, network.hidden.weights.shape[1]), [1.0], 0, None)
    graph.inputs = [flowing]
    for number, layer in enumerate(network.layers):
        name, zero = ("logits", 0) if layer is network.output else (f"hidden{number}", HIDDEN_ZERO)
        scales = [gain / 2**GAIN_BITS for gain in layer.gains.tolist()]
        weights = tensor(f"{name}.weights", layer.weights.shape, scales, 0, layer.weights)
        bias = tensor(f"{name}.bias", layer.bias.shape, scales, 0, layer.bias)
        operator = schema.OperatorT()
        operator.inputs = [flowing, weights, bias]
        flowing = tensor(name, (1, len(scales)), [1.0], zero, None)
        operator.outputs = [flowing]
        operator.builtinOptionsType = schema.BuiltinOptions.FullyConnectedOptions
        operator.builtinOptions = schema.FullyConnectedOptionsT()
        if layer is not network.output:
            operator.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.RELU
        graph.operators.append(operator)
    graph.outputs = [flowing]
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.FULLY_CONNECTED
    code.version = 4
    model.operatorCodes = [code]
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
