"""The gated MLP, and the call that puts tilegemm's layers into a model."""

from typing import Any, TypeVar

import torch
from torch import Tensor, fx, nn

from ._activations import ACTIVATIONS, Name
from ._functional import gated_linear
from ._layers import Linear, QuantizedLinear, has_hooks
from ._swiglu_mlp import can_train_fused, swiglu_mlp

Model = TypeVar("Model", bound=nn.Module)


def _children(mlp: nn.Module) -> tuple[Any, ...]:
    """Goes past Module.__getattr__, which is slow, since eager decoding is bound by the host."""
    modules = mlp._modules
    return modules["gate_proj"], modules["up_proj"], modules["down_proj"], modules["act_fn"]


def _can_fuse(gate: Any, up: Any, act_fn: nn.Module) -> bool:
    if type(gate) is not type(up) or has_hooks(gate) or has_hooks(up) or has_hooks(act_fn):
        return False
    are_alike = type(gate) is Linear or (type(gate) is QuantizedLinear and gate.format == up.format)
    return are_alike and gate.bias is None and up.bias is None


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
        gate, up, down, act_fn = _children(self)
        if not _can_fuse(gate, up, act_fn):
            hidden = act_fn(gate(x)) * up(x)
        elif type(gate) is QuantizedLinear:
            hidden = gated_linear(x, gate.quantized_weight, up.quantized_weight, self.activation)
        elif torch.is_grad_enabled() and self._trains_fused(x):
            return swiglu_mlp(x, gate.weight, up.weight, down.weight)
        else:
            hidden = gated_linear(x, gate.weight, up.weight, self.activation)
        result: Tensor = down(hidden)
        return result

    def _trains_fused(self, x: Tensor) -> bool:
        gate, up, down, _ = _children(self)
        is_plain = type(down) is Linear and down.bias is None and not has_hooks(down)
        return self.activation == "silu" and is_plain and can_train_fused(x, gate.weight, up.weight, down.weight)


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
