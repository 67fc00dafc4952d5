"""Packs a checkpoint's quantized tensors, on their device.

Each argument has the name, the shape and the type that the checkpoint gives it. Experts have one more dimension, in
front. `dtype` is that of the activations, and `group_size` that of the configuration, where -1 is all of K.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from . import _native
from ._quantized import QuantizedWeight, packing_of


def _pack(
    codes: Tensor,
    format: str,
    dtype: torch.dtype,
    k: int,
    n: int,
    describe: Callable[[_native.Call], "_native._Tensors"],
) -> QuantizedWeight:
    packing = packing_of(format, dtype, k, n)
    packed = codes.new_empty((*codes.shape[:-2], packing.bytes), dtype=torch.uint8)
    call = _native.Call(packed)
    call.pack(packing, describe(call))
    return QuantizedWeight(packed, format, dtype, k, n)


def _stored(call: _native.Call, **tensors: Tensor | None) -> list[_native.CheckpointTensor]:
    return [call.stored(tensor, name) for name, tensor in tensors.items()]


def _order(call: _native.Call, g_idx: Tensor | None) -> _native.HostInts:
    return call.on_host([] if g_idx is None else g_idx.flatten().tolist())


def _integer_format(bits: int, group_size: int) -> str:
    return f"int{bits}/{math.gcd(max(group_size, 0), 128)}"


def pack_gptq(
    qweight: Tensor,
    qzeros: Tensor,
    scales: Tensor,
    g_idx: Tensor,
    *,
    bits: int,
    group_size: int,
    version: int,
    dtype: torch.dtype = torch.float16,
) -> QuantizedWeight:
    """A GPTQ layer. `version` is 1 for the checkpoint_format "gptq", and 2 for "gptq_v2". Act-order is refused."""

    def describe(call: _native.Call) -> _native.GptqTensors:
        stored = _stored(call, qweight=qweight, qzeros=qzeros, scales=scales)
        return _native.GptqTensors(*stored, _order(call, g_idx), group_size, version)

    return _pack(qweight, _integer_format(bits, group_size), dtype, g_idx.shape[-1], qweight.shape[-1], describe)


def pack_awq(
    qweight: Tensor, qzeros: Tensor, scales: Tensor, *, group_size: int, dtype: torch.dtype = torch.float16
) -> QuantizedWeight:
    """An AWQ layer of the version "gemm"."""

    def describe(call: _native.Call) -> _native.AwqTensors:
        return _native.AwqTensors(*_stored(call, qweight=qweight, qzeros=qzeros, scales=scales), group_size)

    return _pack(qweight, _integer_format(4, group_size), dtype, qweight.shape[-2], scales.shape[-1], describe)


def pack_int(
    weight: Tensor,
    weight_scale: Tensor,
    weight_zero_point: Tensor | None = None,
    weight_g_idx: Tensor | None = None,
    *,
    bits: int,
    group_size: int,
    in_features: int | None = None,
    dtype: torch.dtype = torch.bfloat16,
) -> QuantizedWeight:
    """A compressed-tensors layer of integers: its int32 weight_packed, or its int8 weight. Act-order is refused.

    int8 codes are signed, so with 4 bits they go from -8 to 7. `in_features` is needed only where the last int32 of a
    row is partly empty.
    """
    is_packed = weight.dtype == torch.int32
    # The library packs in stream order, so it cannot look at the codes.
    if weight.dtype == torch.int8 and bits == 4 and ((weight < -8) | (weight > 7)).any():
        raise ValueError(f"weight has codes from {int(weight.min())} to {int(weight.max())}; 4 bits go from -8 to 7")
    k = in_features or weight.shape[-1] * (32 // bits if is_packed else 1)

    def describe(call: _native.Call) -> _native.PackedIntTensors | _native.IntTensors:
        stored = _stored(call, weight=weight, weight_scale=weight_scale, weight_zero_point=weight_zero_point)
        if is_packed:
            return _native.PackedIntTensors(*stored, _order(call, weight_g_idx), group_size)
        return _native.IntTensors(*stored, _order(call, weight_g_idx), group_size, bits)

    return _pack(weight, _integer_format(bits, group_size), dtype, k, weight.shape[-2], describe)


def pack_fp8(
    weight: Tensor, weight_scale: Tensor, *, group_size: int = 128, dtype: torch.dtype = torch.bfloat16
) -> QuantizedWeight:
    """A layer of FP8, with a scale for the tensor, for each row, for each 128 x 128 or for each group of a row."""
    *_, n, k = weight.shape
    scales = torch.atleast_2d(weight_scale)
    format = "fp8_channel" if scales.shape[-2:] in ((1, 1), (n, 1)) else f"fp8/{group_size}"
    return _pack(
        weight, format, dtype, k, n, lambda call: _native.Fp8Tensors(*_stored(call, weight=weight, weight_scale=scales))
    )


def pack_mxfp4(blocks: Tensor, scales: Tensor, *, dtype: torch.dtype = torch.bfloat16) -> QuantizedWeight:
    """A layer of MXFP4. `blocks` is (N, K / 2), or (N, K / 32, 16) as in gpt-oss."""
    codes = blocks.flatten(scales.dim() - 1)

    def describe(call: _native.Call) -> _native.Mxfp4Tensors:
        return _native.Mxfp4Tensors(*_stored(call, blocks=codes, scales=scales))

    return _pack(codes, "mxfp4", dtype, 2 * codes.shape[-1], codes.shape[-2], describe)


def pack_nvfp4(
    weight: Tensor,
    weight_scale: Tensor,
    *,
    weight_scale_2: Tensor | None = None,
    weight_global_scale: Tensor | None = None,
    dtype: torch.dtype = torch.bfloat16,
) -> QuantizedWeight:
    """A layer of NVFP4, with Model Optimizer's weight_scale_2 or with compressed-tensors' weight_global_scale."""
    multiplier, divisor = (
        None if scale is None else scale.reshape(*weight.shape[:-2], 1, 1)
        for scale in (weight_scale_2, weight_global_scale)
    )

    def describe(call: _native.Call) -> _native.Nvfp4Tensors:
        return _native.Nvfp4Tensors(
            *_stored(
                call, weight=weight, weight_scale=weight_scale, weight_scale_2=multiplier, weight_global_scale=divisor
            )
        )

    return _pack(weight, "nvfp4", dtype, 2 * weight.shape[-1], weight.shape[-2], describe)
