"""Runs an attention layer's Q, K and V projections as one product."""

from typing import Any

import torch
from torch import Tensor, nn

from ._functional import linear
from ._layers import PRODUCTS, Linear, QuantizedLinear, has_hooks
from ._modules import Model
from ._operator import is_plain_eager

_NAMES = ("q_proj", "k_proj", "v_proj")
# Quantized weights are packed in blocks of this many columns, all of K for one before the next.
_PACKED_COLS = 64


def _stored(layer: Any) -> Tensor:
    stored: Tensor = layer.weight if type(layer) is Linear else layer.packed
    return stored


def _can_merge(layers: list[Any]) -> bool:
    first = layers[0]
    if type(first) not in (Linear, QuantizedLinear) or any(
        type(each) is not type(first) or (each.bias is None) != (first.bias is None) or has_hooks(each)
        for each in layers
    ):
        return False
    return type(first) is Linear or all(
        each.quantized_weight[1:4] == first.quantized_weight[1:4] and each.out_features % _PACKED_COLS == 0
        for each in layers
    )


def _are_alike(tensors: list[Tensor]) -> bool:
    return is_plain_eager(tensors) and len({(each.dtype, each.device, each.shape[1:]) for each in tensors}) == 1


def _place_in_a_row(tensors: list[Tensor]) -> None:
    for tensor, part in zip(tensors, torch.cat(tensors).split([len(each) for each in tensors]), strict=True):
        tensor.data = part


def _joined(tensors: list[Tensor]) -> Tensor | None:
    """One view of them all, unless they no longer follow each other, as after a move to another device."""
    first, rows = tensors[0], 0
    end, storage = first.data_ptr(), first.untyped_storage()
    for tensor in tensors:
        if tensor.data_ptr() != end or tensor.untyped_storage() is not storage or not tensor.is_contiguous():
            return None
        end, rows = end + tensor.nbytes, rows + tensor.shape[0]
    return first.as_strided((rows, *first.shape[1:]), first.stride())


def _project(x: Any, layers: list[Any]) -> Any:
    """Returns a view of x that carries the layers' results, or x itself if each must compute its own."""
    if torch.is_grad_enabled() or not isinstance(x, Tensor) or not _can_merge(layers):
        return x
    if not is_plain_eager([x, *map(_stored, layers)]) or x.shape[-1] != layers[0].in_features:
        return x
    first, widths = layers[0], [layer.out_features for layer in layers]
    joined = _joined([_stored(layer) for layer in layers])
    bias = None if first.bias is None else _joined([layer.bias for layer in layers])
    if joined is None or (bias is None) != (first.bias is None):
        return x
    weight = (
        joined if type(first) is Linear else first.quantized_weight._replace(packed=joined, out_features=sum(widths))
    )
    carrier = x.view_as(x)
    setattr(carrier, PRODUCTS, dict(zip(layers, linear(x, weight, bias).split_with_sizes(widths, -1), strict=True)))
    return carrier


def _before_attention(attention: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    layers = [attention._modules[name] for name in _NAMES]
    if "hidden_states" in keywords:
        return arguments, {**keywords, "hidden_states": _project(keywords["hidden_states"], layers)}
    return ((_project(arguments[0], layers), *arguments[1:]), keywords) if arguments else None


def merge_qkv(model: Model) -> Model:
    """Makes each attention layer's q_proj, k_proj and v_proj one product in inference, and returns the model.

    Call it last, on a swapped or loaded model that is on its device. It moves the three weights next to each other in
    memory, and their names and values stay. The results are then slices of one matrix. A layer must pass its first
    argument, `hidden_states`, to the three without changing it in place.
    """
    merged = 0
    for attention in model.modules():
        layers: list[Any] = [attention._modules.get(name) for name in _NAMES]
        if not _can_merge(layers):
            continue
        groups = [[_stored(layer) for layer in layers]]
        groups += [] if layers[0].bias is None else [[layer.bias for layer in layers]]
        if all(map(_are_alike, groups)):
            with torch.no_grad():
                for tensors in groups:
                    _place_in_a_row(tensors)
            if _before_attention not in attention._forward_pre_hooks.values():
                attention.register_forward_pre_hook(_before_attention, with_kwargs=True)
            merged += 1
    if merged == 0:
        raise ValueError("no module has a q_proj, k_proj and v_proj that can be merged; call swap_layers() first")
    return model
