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


def _gating(gate: str) -> _native.Step:
    operator = f"float operator()(float x, float up) const {{ return ({gate}) * up; }}"
    return _native.map("Gating", f"struct Gating {{ static constexpr bool pure = true; {operator} }};", [])


ACTIVATIONS = {
    "none": Activation(_native.Step(), _gating("x"), lambda x: x, lambda gradient, x: gradient),
    "relu": Activation(
        _native.relu(), _gating("x < 0 ? 0 : x"), torch.relu, partial(torch.ops.aten.threshold_backward, threshold=0)
    ),
    "gelu": Activation(_native.gelu(), _native.geglu(), torch.nn.functional.gelu, torch.ops.aten.gelu_backward),
    "gelu_tanh": Activation(
        _native.gelu_tanh(),
        _gating("x / (1 + __expf(-1.5957691f * (x + 0.044715f * x * x * x)))"),
        partial(torch.nn.functional.gelu, approximate="tanh"),
        partial(torch.ops.aten.gelu_backward, approximate="tanh"),
    ),
    "silu": Activation(_native.silu(), _native.swiglu(), torch.nn.functional.silu, torch.ops.aten.silu_backward),
}


def activation_named(name: str) -> Activation:
    if name not in ACTIVATIONS:
        raise ValueError(f"the activation is {name!r} and must be one of {tuple(ACTIVATIONS)}")
    return ACTIVATIONS[name]


def with_bias(call: _native.Call, bias: Tensor | None, step: _native.Step) -> _native.Step:
    return step if bias is None else _native.bias(call.per_col(bias, "bias")) | step
