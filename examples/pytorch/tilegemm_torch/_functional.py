"""The products, as users call them.

Tensors may have any strides, and each call runs on their device's current stream. `out` is a tensor of the result's
shape to write in place of a new one. Its own type is the one that is written.
"""

import torch
from torch import Tensor
from torch._library.custom_ops import CustomOpDef

from . import _dense, _fused, _grouped, _scaled
from ._activations import Name
from ._quantized import QuantizedWeight, quantized_linear


class _LinearFunction(CustomOpDef):
    """activation(x @ weight.T + bias) in one kernel, as torch.nn.functional.linear and then the activation.

    x is (..., K), weight is (N, K) or quantized, and bias is (N,). The activation is "none", "relu", "gelu",
    "gelu_tanh" or "silu".
    """

    def __init__(self) -> None:
        # With these, torch.library.opcheck takes it for the operator itself.
        self._opoverload, self._namespace, self._name = _dense.linear_operator.op, "tilegemm", "linear"

    def __call__(
        self,
        x: Tensor,
        weight: Tensor | QuantizedWeight,
        bias: Tensor | None = None,
        activation: Name = "none",
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        if isinstance(weight, QuantizedWeight):
            return quantized_linear(x, *weight, activation, bias, None, None, out=out)
        if out is None:
            return _dense.linear(x, weight, bias, activation)
        return _dense.linear_operator(x, weight, bias, activation, out=out)


linear = _LinearFunction()


def matmul(a: Tensor, b: Tensor, *, out: Tensor | None = None) -> Tensor:
    """a @ b, as torch.matmul: for vectors, matrices, and batches that broadcast. float32 is multiplied in full."""
    if not isinstance(b, Tensor):
        raise TypeError(f"b is a {type(b).__name__} and must be a tensor; linear() takes quantized weights")
    if b.dim() == 1:
        column = matmul(a, b.unsqueeze(-1), out=None if out is None else out.unsqueeze(-1))
        return column.squeeze(-1) if out is None else out
    if b.dim() == 2:
        return linear(a, b.t(), out=out)
    if a.dim() == 1:
        row = matmul(a.unsqueeze(0), b, out=None if out is None else out.unsqueeze(-2))
        return row.squeeze(-2) if out is None else out
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return _dense.bmm(a.expand(*batch, *a.shape[-2:]), b.expand(*batch, *b.shape[-2:]), out=out)


def gated_linear(
    x: Tensor,
    gate: Tensor | QuantizedWeight,
    up: Tensor | QuantizedWeight,
    activation: Name = "silu",
    *,
    out: Tensor | None = None,
) -> Tensor:
    """activation(x @ gate.T) * (x @ up.T): the first half of a gated MLP.

    x is (..., K). gate and up are both (N, K), or both quantized alike. It is one kernel, unless gradients are needed.
    """
    if isinstance(gate, Tensor) and isinstance(up, Tensor):
        return _dense.gated_linear(x, gate, up, activation, out=out)
    if isinstance(gate, Tensor) or isinstance(up, Tensor) or gate[1:] != up[1:]:
        raise ValueError("gate and up must be quantized in the same format, and have the same size")
    return quantized_linear(x, *gate, activation, None, up.packed, None, out=out)


def fused_linear(
    x: Tensor, weight: Tensor | QuantizedWeight, source: str, *inputs: Tensor | float, out: Tensor | None = None
) -> Tensor:
    """x @ weight.T, with each element passed through a CUDA function of your own, in one kernel. It has no gradient.

    x is (..., K), and weight is (N, K) or quantized. `source` defines `float epilogue(float x, ...)`, with a float
    parameter for each of `inputs`. Those are numbers, or tensors that broadcast to the result's shape. The source is
    run as it stands, so take it only from someone whom you trust.
    """
    tensors = [each if isinstance(each, Tensor) else x.new_full((), each, dtype=torch.float32) for each in inputs]
    if isinstance(weight, QuantizedWeight):
        return _fused.quantized_fused_linear(x, *weight, source, tensors, out=out)
    return _fused.fused_linear(x, weight, source, tensors, out=out)


def scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    out_dtype: torch.dtype = torch.bfloat16,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """(a * scale_a) @ (b * scale_b) + bias, for FP8 or int8, as torch._scaled_mm. It has no gradient.

    a is (M, K) and b is (K, N), fastest column-major. A scale is one float32, or (M, 1) for a and (1, N) for b. For FP8
    in blocks, they are (M, K / 128) and either (K / 128, N / 128) or (K / 128, N), rounded up.
    """
    return _scaled.scaled_mm(a, b, scale_a, scale_b, bias, out_dtype, out=out)


def grouped_mm(a: Tensor, b: Tensor | QuantizedWeight, offs: Tensor, *, out: Tensor | None = None) -> Tensor:
    """A product for each group, as torch._grouped_mm. `offs` has where each of the G groups ends, in int32 or int64.

    If b is (G, K, N) or quantized experts, the groups are rows of a, which is (M, K). The result is (M, N), and its
    rows after the last group are not written. If b is (K, N), the groups are along K, and the result is (G, M, N).
    """
    if isinstance(b, Tensor):
        return _grouped.grouped_mm(a, b, offs, out=out)
    return quantized_linear(a, *b, "none", None, None, offs, out=out)


def masked_mm(
    a: Tensor, b: Tensor | QuantizedWeight, counts: Tensor, expected_count: int, *, out: Tensor | None = None
) -> Tensor:
    """a[g, :counts[g]] @ b[g] for each g. The other rows are neither read nor written. It has no gradient.

    a is (G, capacity, K), b is (G, K, N) or quantized experts, and counts is (G,) in int32 or int64. `expected_count`
    is a guess of their mean, which only guides the choice of a kernel.
    """
    if isinstance(b, QuantizedWeight):
        return _grouped.quantized_masked_mm(a, *b, counts, expected_count, out=out)
    return _grouped.masked_mm(a, b, counts, expected_count, out=out)
