"""A SwiGLU MLP for training, with no pointwise kernel in either pass."""

from typing import Any

import torch
from torch import Tensor

from . import _native
from ._activations import pure_step
from ._dense import linear, weight_gradient
from ._operator import is_plain_eager

_SIGMOID = "const float sigmoid = __fdividef(1, 1 + __expf(-gate));"
_FORWARD = pure_step("float gate, float up", _SIGMOID + "return tg::Values{gate * sigmoid * up, gate, up};", [])
_BACKWARD = _SIGMOID + "return tg::Values{x * up * sigmoid * (1 + gate * (1 - sigmoid)), x * gate * sigmoid};"


def _product_outputs(x: Tensor, cols: int, count: int) -> tuple[_native.Call, list[Tensor]]:
    outputs = [x.new_empty(*x.shape[:-1], cols) for _ in range(count)]
    call = _native.Call(outputs[0])
    for further in outputs[1:]:
        call.also_write(further)
    return call, outputs


def _recorded_gradients(gradient: Tensor, leaves: tuple[Tensor, ...]) -> tuple[Tensor | None, ...]:
    """Autograd cannot see into an epilogue, so a second derivative takes separate operators."""
    # Each has a node of its own, even if one tensor was given twice.
    x, gate, up, down = leaves = tuple(leaf.view_as(leaf) for leaf in leaves)
    result = linear(linear(x, gate, None, "silu") * linear(x, up), down)
    found = iter(
        torch.autograd.grad(result, [leaf for leaf in leaves if leaf.requires_grad], gradient, create_graph=True)
    )
    return tuple(next(found) if leaf.requires_grad else None for leaf in leaves)


class _SwigluMlp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
        call, (hidden, *products) = _product_outputs(x, gate.shape[0], 3)
        call.gemm(call.rows(x, "x"), _native.gated(call.weight(gate, "gate"), call.weight(up, "up")), _FORWARD)
        ctx.save_for_backward(x, gate, up, down, hidden if down.requires_grad else None, *products)
        return linear(hidden, down)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,), (x, gate, up, down, hidden, *products) = gradients, ctx.saved_tensors
        if torch.is_grad_enabled():
            return _recorded_gradients(gradient, (x, gate, up, down))
        needs_x, needs_gate, needs_up, needs_down = ctx.needs_input_grad

        call, (of_gate, of_up) = _product_outputs(gradient, gate.shape[0], 2)
        inputs = [_native.Input(call.rows(product, "a saved product")) for product in products]
        step = pure_step("float x, float gate, float up", _BACKWARD, inputs)
        call.gemm(call.rows(gradient, "the gradient"), call.matrix(down, "down"), step)

        of_x = None
        if needs_x:
            call, (of_x,) = _product_outputs(gradient, x.shape[-1], 1)
            both = _native.side_by_side(call.rows(of_gate, "a gradient"), call.rows(of_up, "a gradient"))
            call.gemm(both, _native.stacked(call.matrix(gate, "gate"), call.matrix(up, "up")))
        return (
            of_x,
            weight_gradient(of_gate, x) if needs_gate else None,
            weight_gradient(of_up, x) if needs_up else None,
            weight_gradient(gradient, hidden) if needs_down else None,
        )


def can_train_fused(x: Tensor, *weights: Tensor) -> bool:
    """Whether swiglu_mlp() takes these, and one needs a gradient. It is not an operator, so no mode may be on."""
    return (
        is_plain_eager((x, *weights))
        and any(tensor.requires_grad for tensor in (x, *weights))
        and x.dtype in (torch.float16, torch.bfloat16)
        and all(weight.dtype is x.dtype and weight.is_contiguous() for weight in weights)
    )


def swiglu_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """(silu(x @ gate.T) * (x @ up.T)) @ down.T."""
    result: Tensor = _SwigluMlp.apply(x, gate, up, down)  # type: ignore[no-untyped-call]
    return result
