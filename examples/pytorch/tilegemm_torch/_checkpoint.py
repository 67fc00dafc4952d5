"""Loads a compressed-tensors checkpoint into a model."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from ._layers import QuantizedLinear
from ._modules import Model, swap_layers
from ._operator import DEVICE_TYPE
from ._packing import pack_fp8, pack_int, pack_mxfp4, pack_nvfp4
from ._quantized import QuantizedWeight

# Activations and the KV cache stay in 16 bits, so their scales have no use.
_UNUSED = ("input_scale", "input_zero_point", "input_global_scale", "output_scale", "k_scale", "v_scale", "q_scale")


def _weight_schemes(folder: Path) -> list[dict[str, Any]]:
    config = json.loads((folder / "config.json").read_bytes()).get("quantization_config") or {}
    if config.get("quant_method") != "compressed-tensors":
        raise ValueError(f"{folder / 'config.json'} has no quantization_config of compressed-tensors")
    if config.get("transform_config"):
        raise NotImplementedError("the checkpoint has a transform_config, and its rotations are not supported")
    return [group["weights"] for group in config["config_groups"].values() if group.get("weights")]


def _scheme_of(k: int, codes: Tensor, scales: Tensor, schemes: list[dict[str, Any]]) -> tuple[int, int]:
    """The bits and the group size of the one scheme that gives tensors of these shapes."""
    kind, groups = "float" if codes.is_floating_point() else "int", torch.atleast_2d(scales).shape[1]
    fitting = set()
    for scheme in schemes:
        bits, group = scheme["num_bits"], (scheme.get("block_structure") or [scheme.get("group_size") or -1])[-1]
        has_codes = codes.dtype != torch.int32 or codes.shape[1] == -(-k * bits // 32)
        if scheme["type"] == kind and has_codes and groups == (1 if group < 0 else -(-k // group)):
            fitting.add((bits, group))
    if len({group for _, group in fitting}) != 1 and not (fitting and groups == 1):
        raise ValueError(f"{len(fitting)} of the configuration's schemes fit its tensors, and one must")
    # A byte for each weight holds the narrower codes too.
    return max(fitting)


def _packed(layer: nn.Linear, tensors: dict[str, Tensor], schemes: list[dict[str, Any]]) -> QuantizedWeight:
    dtype, scales = layer.weight.dtype, tensors["weight_scale"]
    codes = tensors["weight_packed" if "weight_packed" in tensors else "weight"]
    if "weight_global_scale" in tensors:
        return pack_nvfp4(codes, scales, weight_global_scale=tensors["weight_global_scale"], dtype=dtype)
    if codes.dtype == torch.uint8:
        return pack_mxfp4(codes, scales, dtype=dtype)
    bits, group = _scheme_of(layer.in_features, codes, scales, schemes)
    if codes.is_floating_point():
        return pack_fp8(codes, scales, group_size=group if group > 0 else 128, dtype=dtype)
    zeros, order = tensors.get("weight_zero_point"), tensors.get("weight_g_idx")
    return pack_int(
        codes, scales, zeros, order, bits=bits, group_size=group, in_features=layer.in_features, dtype=dtype
    )


def _quantized_layer(
    name: str, layer: nn.Module, tensors: dict[str, Tensor], schemes: list[dict[str, Any]]
) -> QuantizedLinear:
    if not isinstance(layer, nn.Linear):
        raise NotImplementedError(f"{name} is quantized, and is a {type(layer).__name__}; only linear layers can be")
    try:
        weight = _packed(layer, tensors, schemes)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from error
    if (weight.out_features, weight.in_features) != layer.weight.shape or ("bias" in tensors) != (
        layer.bias is not None
    ):
        raise ValueError(f"{name} is {layer} in the model, and has another size or bias in the checkpoint")
    return QuantizedLinear(weight, tensors["bias"].to(weight.dtype) if "bias" in tensors else None)


def _check_rest(model: nn.Module, rest: dict[str, Tensor], quantized: set[str]) -> None:
    wanted = {
        key: value for key, value in model.state_dict(keep_vars=True).items() if key.rpartition(".")[0] not in quantized
    }
    if unknown := sorted(key for key in rest if key not in wanted or wanted[key].shape != rest[key].shape):
        raise ValueError(f"the model has no place of the right shape for the checkpoint's {', '.join(unknown[:5])}")
    # A checkpoint holds tied parameters once.
    loaded = {id(wanted[key]) for key in rest}
    if missing := sorted(key for key, value in wanted.items() if id(value) not in loaded):
        raise ValueError(f"the checkpoint lacks the model's {', '.join(missing[:5])}")


def load_compressed(model: Model, folder: str | os.PathLike[str], device: torch.device | str = DEVICE_TYPE) -> Model:
    """Loads a compressed-tensors checkpoint, with a QuantizedLinear for each quantized layer, and returns the model.

    `model` has the checkpoint's architecture, in float16 or bfloat16. All its weights are replaced, its other layers
    are swapped as by swap_layers(), and it ends on `device`. If it starts on the CPU, the device never holds the 16-bit
    weights of a quantized layer. `folder` has config.json and the safetensors files. If the checkpoint is refused, the
    model is unchanged.
    """
    folder = Path(folder)
    schemes, index = _weight_schemes(folder), folder / "model.safetensors.index.json"
    files = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    rest = {key: value for file in sorted(files) for key, value in safetensors.torch.load_file(folder / file).items()}
    rest = {key: value for key, value in rest.items() if key.rpartition(".")[2] not in _UNUSED}
    layers = {}
    for name, module in model.named_modules():
        if f"{name}.weight_scale" in rest:
            own = [key for key in rest if key.rpartition(".")[0] == name]
            tensors = {key[len(name) + 1 :]: rest.pop(key).to(device) for key in own}
            layers[name] = _quantized_layer(name, module, tensors, schemes)
    _check_rest(model, rest, set(layers))
    model.load_state_dict(rest, strict=False)
    for name, layer in layers.items():
        model.set_submodule(name, layer)
    return swap_layers(model.to(device))
