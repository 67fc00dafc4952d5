"""Each activation as a step of an epilogue, and as PyTorch computes it."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from . import _native

Name = Literal["none", "relu", "gelu", "gelu_tanh", "silu"]


class Activation(NamedTuple):
    step: _native.Step
    gating_step: _native.Step  # It gives activation(gate) * up.
    function: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor, Tensor], Tensor]  # It takes the result's gradient, and the function's argument.


def pure_step(parameters: str, body: str, inputs: list[_native.Input]) -> _native.Step:
    """A step from the parameters and the body of a CUDA function that has no side effects."""
    operator = f"auto operator()({parameters}) const {{ {body} }}"
    return _native.map("Function", f"struct Function {{ static constexpr bool pure = true; {operator} }};", inputs)


def _silu_backward(gradient: Tensor, x: Tensor) -> Tensor:
    """PyTorch's own kernel has no derivative."""
    if torch.is_grad_enabled():
        sigmoid = x.sigmoid()
        return gradient * sigmoid * (1 + x * (1 - sigmoid))
    result: Tensor = torch.ops.aten.silu_backward(gradient, x)
    return result


_TIMES = pure_step("float gate, float up", "return gate * up;", [])

ACTIVATIONS = {
    "none": Activation(_native.Step(), _TIMES, lambda x: x, lambda gradient, x: gradient),
    "relu": Activation(
        _native.relu(), _native.reglu(), torch.relu, partial(torch.ops.aten.threshold_backward, threshold=0)
    ),
    "gelu": Activation(_native.gelu(), _native.geglu(), torch.nn.functional.gelu, torch.ops.aten.gelu_backward),
    "gelu_tanh": Activation(
        _native.gelu_tanh(),
        _native.geglu_tanh(),
        partial(torch.nn.functional.gelu, approximate="tanh"),
        partial(torch.ops.aten.gelu_backward, approximate="tanh"),
    ),
    "silu": Activation(_native.silu(), _native.swiglu(), torch.nn.functional.silu, _silu_backward),
}


def activation_named(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise ValueError(f"the activation is {name!r} and must be one of {tuple(ACTIVATIONS)}")
    return ACTIVATIONS[name]


def with_bias(call: _native.Call, bias: Tensor | None, step: _native.Step) -> _native.Step:
    return step if bias is None else _native.bias(call.per_col(bias, "bias")) | step
