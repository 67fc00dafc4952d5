"""The operators whose groups have their sizes on the device."""

from typing import Any

import torch
from torch import Tensor

from . import _native
from ._dense import bmm, product_type
from ._operator import Operator, Result
from ._quantized import QuantizedOperator, packing_of


class _GroupedGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Any, a: Tensor, b: Tensor, offs: Tensor) -> Tensor:
        ctx.save_for_backward(a, b, offs)
        result: Tensor = run(a, b, offs)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (a, b, offs), (_, needs_a, needs_b, _) = gradients, ctx.saved_tensors, ctx.needs_input_grad
        if b.dim() == 2:
            raise NotImplementedError("tilegemm::grouped_mm has no gradient where the groups are along K")
        of_a = None
        if needs_a:
            # No product writes the rows after the last group.
            is_used = torch.arange(len(a), device=a.device).unsqueeze(1) < offs.max()
            of_a = torch.where(is_used, grouped_mm(gradient, b.mT, offs), 0)
        return None, of_a, grouped_mm(a.t(), gradient, offs) if needs_b else None, None


class _GroupedMm(Operator):
    name = "grouped_mm"
    parameters = "Tensor a, Tensor b, Tensor offs"
    gradients = _GroupedGradients

    @staticmethod
    def result(a: Tensor, b: Tensor, offs: Tensor) -> Result:
        return (*(offs.shape if b.dim() == 2 else ()), *a.shape[:-1], b.shape[-1]), product_type(a, b)

    @staticmethod
    def compute(call: _native.Call, a: Tensor, b: Tensor, offs: Tensor) -> None:
        if b.dim() == 2:
            groups = _native.group_cols(call.matrix(a, "a"), call.indices(offs, "offs", offs.numel()))
            call.gemm(groups, call.matrix(b, "b"), is_batch=True)
        else:
            experts = call.batch(b, "b")
            call.gemm(_native.group_rows(call.rows(a, "a"), call.indices(offs, "offs", b.shape[:-2].numel())), experts)

    @staticmethod
    def dimensions(a: Tensor, b: Tensor, offs: Tensor) -> str:
        return "m_ _n _ -> _mn" if len(b.shape) == 2 else "__ __n _ -> _n"


def _masked(call: _native.Call, a: Tensor, b_shape: tuple[int, ...], counts: Tensor, expected: int) -> _native.Matrix:
    if a.dim() != 3 or a.shape[:1] != b_shape[:-2]:
        raise ValueError(f"a is {tuple(a.shape)} and b {tuple(b_shape)}; they must be (G, capacity, K) and (G, K, N)")
    return _native.masked_rows(call.rows(a, "a"), call.indices(counts, "counts", len(a)), expected)


class _MaskedMm(Operator):
    name = "masked_mm"
    parameters = "Tensor a, Tensor b, Tensor counts, int expected_count"

    @staticmethod
    def result(a: Tensor, b: Tensor, counts: Tensor, expected_count: int) -> Result:
        return bmm.result(a, b)

    @staticmethod
    def compute(call: _native.Call, a: Tensor, b: Tensor, counts: Tensor, expected_count: int) -> None:
        call.gemm(_masked(call, a, b.shape, counts, expected_count), call.batch(b, "b"))

    @staticmethod
    def dimensions(a: Tensor, b: Tensor, counts: Tensor, expected_count: int) -> str:
        return "g__ g_n g -> g_n"


class _QuantizedMaskedMm(QuantizedOperator):
    name = "quantized_masked_mm"
    parameters = f"{QuantizedOperator.first_parameters}, Tensor counts, int expected_count"

    @staticmethod
    def compute(
        call: _native.Call,
        a: Tensor,
        packed: Tensor,
        format: str,
        dtype: torch.dtype,
        k: int,
        n: int,
        counts: Tensor,
        expected_count: int,
    ) -> None:
        experts = call.quantized(packing_of(format, dtype, k, n), packed)
        call.gemm(_masked(call, a, (*packed.shape[:-1], k, n), counts, expected_count), experts)


grouped_mm, masked_mm, quantized_masked_mm = _GroupedMm(), _MaskedMm(), _QuantizedMaskedMm()
