"""Layers that use the operators, and the call that puts them into a model."""

from typing import Any, TypeVar

import torch
from torch import Tensor, fx, nn

from ._activations import ACTIVATIONS, Name
from ._functional import gated_linear, linear
from ._quantized import QuantizedWeight

Model = TypeVar("Model", bound=nn.Module)


class Linear(nn.Linear):
    """torch.nn.Linear, with the same parameters, on tilegemm's kernels."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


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
        return linear(input, self.quantized_weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}, {self.format}, {self.dtype}"

    def get_extra_state(self) -> Tensor:
        """The format as text, in a tensor, which is all that safetensors can store."""
        return torch.tensor(list(self.extra_repr().encode()), dtype=torch.uint8, device="cpu")

    def set_extra_state(self, state: Any) -> None:
        if (stored := bytes(state.tolist()).decode()) != self.extra_repr():
            raise ValueError(f"the stored weights are {stored}, and this layer's are {self.extra_repr()}")


def _has_hooks(module: nn.Module) -> bool:
    """Tensor parallelism, FSDP and offloading all do their work in hooks, or in a forward of the instance's own."""
    hooks = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    return bool(hooks) or "forward" in module.__dict__


class GatedMLP(nn.Module):
    """down_proj(act_fn(gate_proj(x)) * up_proj(x)), as swap_layers() makes it of a model's own MLP.

    The first three are one kernel, unless one of them has a bias or a hook, or has been replaced, as by a LoRA adapter.
    """

    gate_proj: nn.Module
    up_proj: nn.Module
    down_proj: nn.Module
    act_fn: nn.Module
    activation: Name

    def forward(self, x: Tensor) -> Tensor:
        gate, up, act_fn = self.gate_proj, self.up_proj, self.act_fn
        is_plain = not (_has_hooks(gate) or _has_hooks(up) or _has_hooks(act_fn))
        if is_plain and type(gate) is Linear and type(up) is Linear and gate.bias is None and up.bias is None:
            hidden = gated_linear(x, gate.weight, up.weight, self.activation)
        elif (
            is_plain
            and type(gate) is QuantizedLinear
            and type(up) is QuantizedLinear
            and (gate.bias is None and up.bias is None and gate.format == up.format)
        ):
            hidden = gated_linear(x, gate.quantized_weight, up.quantized_weight, self.activation)
        else:
            hidden = act_fn(gate(x)) * up(x)
        result: Tensor = self.down_proj(hidden)
        return result


class _ChildrenTracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return True


def _formula(node: Any) -> object:
    if not isinstance(node, fx.Node):
        return node
    name = "x" if node.op == "placeholder" else getattr(node.target, "__name__", node.target)
    return (name, *map(_formula, node.args), *node.kwargs)


def _gating_of(module: nn.Module) -> Any:
    """The name of the activation, if the module computes just what a GatedMLP does. Its class's name would not tell."""
    children = dict(module.named_children())
    if children.keys() != {"gate_proj", "up_proj", "down_proj", "act_fn"} or isinstance(module, GatedMLP):
        return None
    # A class that only inherits its forward, as FSDP's do, adds something that a new class would lose.
    if "forward" in module.__dict__ or "forward" not in type(module).__dict__ or list(children["act_fn"].parameters()):
        return None
    try:
        *_, output = _ChildrenTracer().trace(module).nodes
    except (fx.proxy.TraceError, RuntimeError, TypeError):
        return None
    if _formula(output) != ("output", ("down_proj", ("mul", ("act_fn", ("gate_proj", ("x",))), ("up_proj", ("x",))))):
        return None
    probe = torch.linspace(-50, 50, 1001, dtype=torch.float64, device="cpu")
    found = children["act_fn"].forward(probe.clone())
    return next(
        (name for name, known in ACTIVATIONS.items() if torch.allclose(known.function(probe), found, 0, 1e-7)), None
    )


def swap_layers(model: Model) -> Model:
    """Makes each torch.nn.Linear of a model a Linear, and each gated MLP a GatedMLP, and returns the model.

    It changes only their classes, so parameters, hooks and the keys of the state stay. Subclasses of torch.nn.Linear
    are left alone.
    """
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
        elif activation := _gating_of(module):
            module.__class__ = GatedMLP
            module.activation = activation
    return model
