"""The operators whose epilogue is the user's own source."""

import re

import torch
from torch import Tensor

from . import _native
from ._dense import linear_operator
from ._operator import Operator, Result
from ._quantized import QuantizedOperator, packing_of
from ._sharding import WHOLE, leading


def _input(call: _native.Call, tensor: Tensor, name: str, shape: tuple[int, ...]) -> _native.Input:
    """Reads a tensor that broadcasts to the result's shape by the cheapest means."""
    if tensor.dtype is torch.bool:
        tensor = tensor.bfloat16()
    try:
        whole = tensor.expand(shape)
    except RuntimeError as error:
        raise ValueError(
            f"{name} is {tuple(tensor.shape)}, which does not broadcast to {shape}; the weight is (N, K)"
        ) from error
    if tensor.numel() == 1:
        return _native.Input(call.scalar(tensor.float(), name))
    if tensor.shape[-1] == 1:
        return _native.per_row(call.per_row(whole[..., 0], name))
    if tensor.numel() == tensor.shape[-1]:
        return _native.per_col(call.per_col(tensor.flatten(), name))
    return _native.Input(call.rows(whole, name))


def _epilogue(call: _native.Call, source: str, inputs: list[Tensor], shape: tuple[int, ...]) -> _native.Step:
    if not re.search(r"\bepilogue\b", source):
        raise ValueError("the source must define a function named epilogue")
    values = [f"value{i}" for i in range(1 + len(inputs))]
    # It comes last, so that an error in the source has the user's own line.
    functor = f"""
struct Epilogue {{
  float operator()(float {", float ".join(values)}) const {{ return ::epilogue({", ".join(values)}); }}
}};"""
    read = [_input(call, tensor, f"input {i}", shape) for i, tensor in enumerate(inputs)]
    return _native.map("Epilogue", source + functor, read)


class _FusedLinear(Operator):
    name = "fused_linear"
    parameters = "Tensor x, Tensor weight, str source, Tensor[] inputs"

    @staticmethod
    def result(x: Tensor, weight: Tensor, source: str, inputs: list[Tensor]) -> Result:
        return linear_operator.result(x, weight, None, "none")

    @staticmethod
    def compute(call: _native.Call, x: Tensor, weight: Tensor, source: str, inputs: list[Tensor]) -> None:
        step = _epilogue(call, source, inputs, (*x.shape[:-1], weight.shape[0]))
        call.gemm(call.rows(x, "x"), call.weight(weight, "weight"), step)

    @staticmethod
    def dimensions(x: Tensor, weight: Tensor, source: str, inputs: list[Tensor]) -> str:
        result = leading(x, 1) + "n"
        broadcast = [
            "".join(WHOLE if size == 1 else result[i - len(each.shape)] for i, size in enumerate(each.shape))
            for each in inputs
        ]
        return " ".join([result[:-1] + WHOLE, "n_", *broadcast, "->", result])


class _QuantizedFusedLinear(QuantizedOperator):
    name = "quantized_fused_linear"
    parameters = f"{QuantizedOperator.first_parameters}, str source, Tensor[] inputs"

    @staticmethod
    def compute(
        call: _native.Call,
        x: Tensor,
        packed: Tensor,
        format: str,
        dtype: torch.dtype,
        k: int,
        n: int,
        source: str,
        inputs: list[Tensor],
    ) -> None:
        weights = call.quantized(packing_of(format, dtype, k, n), packed)
        call.gemm(call.rows(x, "x"), weights, _epilogue(call, source, inputs, (*x.shape[:-1], n)))


fused_linear, quantized_fused_linear = _FusedLinear(), _QuantizedFusedLinear()
