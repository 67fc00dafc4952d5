"""The operators that multiply plain tensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _native
from ._activations import ACTIVATIONS, activation_named, with_bias
from ._operator import Operator, Result, is_plain_eager
from ._sharding import SUMMED, WHOLE, leading


def product_type(a: Tensor, b: Tensor) -> torch.dtype:
    dtype = b.dtype
    if dtype is torch.float32:
        return dtype
    return a.dtype if dtype.is_floating_point else torch.int32


def _rows(tensor: Tensor) -> Tensor:
    return tensor if tensor.dim() == 2 else tensor.unsqueeze(0).flatten(0, -2)


def weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    return linear(_rows(gradient).t(), _rows(x).t())


class _LinearGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Any, x: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> Tensor:
        result: Tensor = run(x, weight, bias, activation)
        ctx.activation = activation
        ctx.save_for_backward(x, weight, None if activation == "none" else result if activation == "relu" else bias)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (x, weight, saved) = gradients, ctx.saved_tensors
        if ctx.activation != "none":
            # The forward pass never wrote the activation's argument. ReLU's result serves as well.
            argument = saved if ctx.activation == "relu" else linear(x, weight, saved, "none")
            gradient = ACTIVATIONS[ctx.activation].backward(gradient, argument)
        _, needs_x, needs_weight, needs_bias, _ = ctx.needs_input_grad
        return (
            None,
            linear(gradient, weight.t()) if needs_x else None,
            weight_gradient(gradient, x) if needs_weight else None,
            _rows(gradient).sum(0) if needs_bias else None,
            None,
        )


class _Linear(Operator):
    name = "linear"
    parameters = 'Tensor x, Tensor weight, Tensor? bias=None, str activation="none"'
    defaults = (None, "none")
    gradients = _LinearGradients

    @staticmethod
    def result(x: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> Result:
        return (*x.shape[:-1], *weight.shape[:1]), product_type(x, weight)

    @staticmethod
    def compute(call: _native.Call, x: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> None:
        call.gemm(
            call.rows(x, "x"), call.weight(weight, "weight"), with_bias(call, bias, activation_named(activation).step)
        )

    @staticmethod
    def dimensions(x: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> str:
        rows, k = leading(x, 1), SUMMED if activation == "none" else WHOLE
        return f"{rows}{k} n{k}{'' if bias is None else ' n'} -> {rows}n"


def _run_linear(x: Tensor, weight: Tensor, bias: Tensor | None, activation: str) -> Tensor:
    result = _native.linear(x, weight, bias, activation_named(activation).step, None)
    return linear_operator.run(x, weight, bias, activation) if result is None else result


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none") -> Tensor:
    """The operator. A model calls it most often, so a plain eager call does not even pack its arguments."""
    if not is_plain_eager((x, weight, bias)):
        return linear_operator(x, weight, bias, activation)
    if (
        x.requires_grad or weight.requires_grad or (bias is not None and bias.requires_grad)
    ) and torch.is_grad_enabled():
        return linear_operator.apply_function(_run_linear, x, weight, bias, activation)
    return _run_linear(x, weight, bias, activation)


class _GatedLinear(Operator):
    name = "gated_linear"
    parameters = "Tensor x, Tensor gate, Tensor up, str activation"

    @staticmethod
    def result(x: Tensor, gate: Tensor, up: Tensor, activation: str) -> Result:
        return linear_operator.result(x, gate, None, activation)

    @staticmethod
    def compute(call: _native.Call, x: Tensor, gate: Tensor, up: Tensor, activation: str) -> None:
        # One kernel takes both in one order.
        if gate.stride() != up.stride():
            gate, up = gate.contiguous(), up.contiguous()
        weights = _native.gated(call.weight(gate, "gate"), call.weight(up, "up"))
        call.gemm(call.rows(x, "x"), weights, activation_named(activation).gating_step)

    @staticmethod
    def dimensions(x: Tensor, gate: Tensor, up: Tensor, activation: str) -> str:
        return f"{leading(x, 1)}_ n_ n_ -> {leading(x, 1)}n"

    def run(self, *arguments: Any) -> Tensor:
        x, gate, up, activation = arguments
        step = activation_named(activation).gating_step
        result = _native.linear(x, gate, None, step, up) if gate.stride() == up.stride() else None
        return super().run(*arguments) if result is None else result

    def differentiable(self, run: Callable[..., Tensor], *arguments: Any) -> Tensor:
        """The backward pass needs both products, so they are kept apart."""
        x, gate, up, activation = arguments
        return activation_named(activation).function(linear(x, gate)) * linear(x, up)


class _BatchGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, run: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        result: Tensor = run(a, b)
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (a, b), (_, needs_a, needs_b) = gradients, ctx.saved_tensors, ctx.needs_input_grad
        return None, bmm(gradient, b.mT) if needs_a else None, bmm(a.mT, gradient) if needs_b else None


class _Bmm(Operator):
    name = "bmm"
    parameters = "Tensor a, Tensor b"
    gradients = _BatchGradients

    @staticmethod
    def result(a: Tensor, b: Tensor) -> Result:
        return (*a.shape[:-1], b.shape[-1]), product_type(a, b)

    @staticmethod
    def compute(call: _native.Call, a: Tensor, b: Tensor) -> None:
        call.gemm(call.batch(a, "a"), call.batch(b, "b"), is_batch=True)

    @staticmethod
    def dimensions(a: Tensor, b: Tensor) -> str:
        batch = leading(a, 2)
        return f"{batch}mk {batch}kn -> {batch}mn"


linear_operator, gated_linear, bmm = _Linear(), _GatedLinear(), _Bmm()
