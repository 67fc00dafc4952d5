"""The linear layers."""

from typing import Any

import torch
from torch import Tensor, nn

from . import _dense
from ._functional import linear
from ._quantized import QuantizedWeight

# An input with this attribute carries results that merge_qkv() has already computed from it, by layer.
PRODUCTS = "_tilegemm_products"


def _known_product(layer: nn.Module, x: Tensor) -> Tensor | None:
    products: dict[nn.Module, Tensor] | None = getattr(x, PRODUCTS, None)
    return products.pop(layer, None) if products else None


class Linear(nn.Linear):
    """torch.nn.Linear, with the same parameters, on tilegemm's kernels."""

    def forward(self, input: Tensor) -> Tensor:
        known = _known_product(self, input)
        return _dense.linear(input, self.weight, self.bias) if known is None else known


class QuantizedLinear(nn.Module):
    """A linear layer with quantized weights, for inference. Its state has the packed bytes and their format."""

    packed: Tensor

    def __init__(self, weight: QuantizedWeight, bias: Tensor | None = None) -> None:
        super().__init__()
        self.register_buffer("packed", weight.packed)
        self.bias = None if bias is None else nn.Parameter(bias, requires_grad=False)
        _, self.format, self.dtype, self.in_features, self.out_features = weight

    @property
    def quantized_weight(self) -> QuantizedWeight:
        return QuantizedWeight(self.packed, self.format, self.dtype, self.in_features, self.out_features)

    def forward(self, input: Tensor) -> Tensor:
        known = _known_product(self, input)
        return linear(input, self.quantized_weight, self.bias) if known is None else known

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}, {self.format}, {self.dtype}"

    def get_extra_state(self) -> Tensor:
        """The format as text, in a tensor, which is all that safetensors can store."""
        return torch.tensor(list(self.extra_repr().encode()), dtype=torch.uint8, device="cpu")

    def set_extra_state(self, state: Any) -> None:
        if (stored := bytes(state.tolist()).decode()) != self.extra_repr():
            raise ValueError(f"the stored weights are {stored}, and this layer's are {self.extra_repr()}")


def has_hooks(module: nn.Module) -> bool:
    """Tensor parallelism, FSDP and offloading all do their work in hooks, or in a forward of the instance's own."""
    hooks = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    return bool(hooks) or "forward" in module.__dict__
