"""Quantized weights, and the operator that multiplies by them."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from . import _native
from ._activations import activation_named, with_bias
from ._operator import Operator, Result
from ._sharding import WHOLE, leading


class QuantizedWeight(NamedTuple):
    """A layer's weights, or a stack of experts', from pack_gptq() or the like. To store them, keep every field."""

    packed: Tensor
    """uint8, with a first dimension for the experts if there are any."""
    format: str
    """"int4/G", "int8/G" or "fp8/G", with groups of G; or "fp8_channel", "mxfp4" or "nvfp4"."""
    dtype: torch.dtype
    """That of the activations."""
    in_features: int
    out_features: int


@functools.cache
def packing_of(format: str, dtype: torch.dtype, k: int, n: int) -> _native.Packing:
    name, *group = format.split("/")
    try:
        return _native.Packing(getattr(_native, f"{name}_format")(dtype, *map(int, group)), k, n)
    except AttributeError:
        raise ValueError(f"there is no weight format {format!r}") from None


def _sharded_by_rows(letters: str, others: tuple[object, ...]) -> str:
    """x and the result have these letters, and every tensor among the other arguments is replicated."""
    flat = [each for argument in others for each in (argument if isinstance(argument, list) else [argument])]
    return " ".join([letters, *(WHOLE * len(each.shape) for each in flat if hasattr(each, "shape")), "->", letters])


class QuantizedOperator(Operator):
    """An operator whose arguments start with x, and then the fields of a QuantizedWeight."""

    first_parameters = "Tensor x, Tensor packed, str format, ScalarType dtype, int k, int n"

    @staticmethod
    def result(x: Tensor, packed: Tensor, format: str, dtype: torch.dtype, k: int, n: int, *rest: object) -> Result:
        return (*x.shape[:-1], n), dtype

    @staticmethod
    def dimensions(x: Tensor, *rest: object) -> str:
        """Packed bytes cannot be cut, so every tensor is replicated."""
        return _sharded_by_rows(WHOLE * x.ndim, rest)


class _QuantizedLinear(QuantizedOperator):
    """With `up` the weights are gated, and with `offs` they are experts."""

    name = "quantized_linear"
    parameters = f"{QuantizedOperator.first_parameters}, str activation, Tensor? bias, Tensor? up, Tensor? offs"

    @staticmethod
    def compute(
        call: _native.Call,
        x: Tensor,
        packed: Tensor,
        format: str,
        dtype: torch.dtype,
        k: int,
        n: int,
        activation: str,
        bias: Tensor | None,
        up: Tensor | None,
        offs: Tensor | None,
    ) -> None:
        packing, steps = packing_of(format, dtype, k, n), activation_named(activation)
        a, b = call.rows(x, "x"), call.quantized(packing, packed)
        if up is not None:
            b = _native.gated(b, call.quantized(packing, up))
        if offs is not None:
            a = _native.group_rows(a, call.indices(offs, "offs", packed.shape[:-1].numel()))
        call.gemm(a, b, with_bias(call, bias, steps.step if up is None else steps.gating_step))

    @staticmethod
    def dimensions(x: Tensor, *rest: object) -> str:
        """The rows of x may be sharded, unless they are in groups."""
        return _sharded_by_rows(leading(x, 1) + WHOLE if rest[-1] is None else WHOLE * x.ndim, rest)


quantized_linear = _QuantizedLinear()
