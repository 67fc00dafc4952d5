#!/usr/bin/env python3
"""Quantizes part of a real layer with compressed-tensors, in each of its schemes that tilegemm has a format for.

Each file holds the compressed tensors and the package's own decompression of them, for produced_test.cu. Its first line
is "FORMAT BITS GROUP_SIZE". Each tensor is then a line "NAME TYPE ROWS COLS" and its bytes.
"""

import argparse
from pathlib import Path

import torch
from compressed_tensors.compressors import compress_module, decompress_module
from compressed_tensors.quantization import (
    QuantizationArgs,
    QuantizationScheme,
    initialize_module_for_quantization,
    preset_name_to_scheme,
)
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from huggingface_hub import hf_hub_download
from safetensors import safe_open

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PRESETS = "W4A16 W4A16_ASYM W8A16 W4AFP8 W8A8 FP8 FP8_DYNAMIC FP8_BLOCK MXFP8A16 MXFP4A16 NVFP4A16"


def schemes() -> dict[str, QuantizationScheme]:
    """The other presets differ only in their activations, or have bits that no format has."""
    known = {name: preset_name_to_scheme(name, ["Linear"]) for name in PRESETS.split()}
    for bits, strategy, symmetric in (8, "channel", False), (4, "tensor", True):
        weights = QuantizationArgs(num_bits=bits, strategy=strategy, symmetric=symmetric)
        known[f"W{bits}A16_{strategy.upper()}"] = QuantizationScheme(targets=["Linear"], weights=weights)
    return known


def quantized(weight: torch.Tensor, scheme: QuantizationScheme) -> torch.nn.Linear:
    """A layer whose scales come from the least and the greatest weight that each covers."""
    rows, depth = weight.shape
    layer = torch.nn.Linear(depth, rows, bias=False, dtype=weight.dtype).requires_grad_(False)
    layer.weight.copy_(weight)
    initialize_module_for_quantization(layer, scheme)
    args = scheme.weights
    height, width = args.block_structure or (rows if args.strategy == "tensor" else 1, args.group_size or depth)
    blocks = [band.split(width, dim=1) for band in weight.split(height)]
    least, greatest = (
        torch.tensor([[pick(block) for block in band] for band in blocks], dtype=weight.dtype)
        for pick in (torch.min, torch.max)
    )
    global_scale = None
    if hasattr(layer, "weight_global_scale"):
        global_scale = layer.weight_global_scale.copy_(generate_gparam(weight.min(), weight.max()))
    scale, zero = calculate_qparams(least, greatest, args, global_scale)
    layer.weight_scale.copy_(scale.reshape(layer.weight_scale.shape))
    layer.weight_zero_point.copy_(zero.reshape(layer.weight_zero_point.shape))
    return layer


def record(name: str, tensor: torch.Tensor) -> bytes:
    matrix = torch.atleast_2d(tensor.detach())
    heading = f"{name} {str(matrix.dtype).removeprefix('torch.')} {matrix.shape[0]} {matrix.shape[1]}\n"
    return heading.encode() + bytes(matrix.flatten().view(torch.uint8).numpy().tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the files")
    parser.add_argument("--layer", default="model.layers.3.mlp.down_proj")
    parser.add_argument("--rows", type=int, default=12, help="of the layer's N; blocks of 128 take 128 more")
    parser.add_argument("--depth", type=int, default=256, help="of the layer's K")
    asked = parser.parse_args()
    with safe_open(hf_hub_download(MODEL, "model.safetensors"), "pt") as model:
        whole = model.get_tensor(f"{asked.layer}.weight")
    asked.folder.mkdir()
    for name, scheme in schemes().items():
        rows = asked.rows + (128 if scheme.weights.block_structure else 0)
        layer = quantized(whole[:rows, : asked.depth], scheme)
        compress_module(layer)
        parts = [f"{scheme.format.value} {scheme.weights.num_bits} {scheme.weights.group_size or -1}\n".encode()]
        for key, tensor in sorted(layer.state_dict().items()):
            if key.startswith("weight") and key != "weight_shape":
                parts.append(record(key, tensor))
        decompress_module(layer)
        (asked.folder / f"{name}.bin").write_bytes(b"".join([*parts, record("decompressed", layer.weight)]))


if __name__ == "__main__":
    main()
