"""tilegemm's matrix products as PyTorch operators. Each kernel is compiled at its first use, and kept on disk."""

from ._checkpoint import load_compressed
from ._functional import fused_linear, gated_linear, grouped_mm, linear, masked_mm, matmul, scaled_mm
from ._layers import Linear, QuantizedLinear
from ._merging import merge_qkv
from ._modules import GatedMLP, swap_layers
from ._native import ArgumentError, CompileError, Error
from ._packing import pack_awq, pack_fp8, pack_gptq, pack_int, pack_mxfp4, pack_nvfp4
from ._quantized import QuantizedWeight

__all__ = [
    "ArgumentError",
    "CompileError",
    "Error",
    "GatedMLP",
    "Linear",
    "QuantizedLinear",
    "QuantizedWeight",
    "fused_linear",
    "gated_linear",
    "grouped_mm",
    "linear",
    "load_compressed",
    "masked_mm",
    "matmul",
    "merge_qkv",
    "pack_awq",
    "pack_fp8",
    "pack_gptq",
    "pack_int",
    "pack_mxfp4",
    "pack_nvfp4",
    "scaled_mm",
    "swap_layers",
]
