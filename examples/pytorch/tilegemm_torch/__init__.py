"""activation(x @ weight.T + bias) in one kernel, as the PyTorch operator tilegemm::linear."""

from typing import Any

import torch

from . import _kernels

__all__ = ["linear"]

_ACTIVATIONS = ("none", "relu", "gelu")


def _check(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, activation: str) -> None:
    tensors = [x, weight] if bias is None else [x, weight, bias]
    if activation not in _ACTIVATIONS:
        raise ValueError(f"the activation is {activation!r} and must be one of {_ACTIVATIONS}")
    if x.dtype not in (torch.float16, torch.bfloat16) or any(tensor.dtype != x.dtype for tensor in tensors):
        raise TypeError(f"the types are {[tensor.dtype for tensor in tensors]}; all must be float16, or all bfloat16")
    if any(tensor.device != x.device for tensor in tensors):
        raise ValueError(f"the devices are {[str(tensor.device) for tensor in tensors]} and must be the same")
    if x.dim() < 1 or weight.dim() != 2 or x.shape[-1] != weight.shape[1]:
        raise ValueError(f"x is {tuple(x.shape)} and weight {tuple(weight.shape)}; they must be (..., K) and (N, K)")
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ValueError(f"bias is {tuple(bias.shape)} and must be ({weight.shape[0]},)")


def _rows(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.unsqueeze(0).flatten(0, -2)


@torch.library.custom_op("tilegemm::linear", mutates_args=(), device_types=_kernels.DEVICE_TYPE)
def linear(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, activation: str = "none"
) -> torch.Tensor:
    """As torch.nn.functional.linear, then "none", "relu" or "gelu". The tensors may have any strides."""
    _check(x, weight, bias, activation)
    result = x.new_empty(*x.shape[:-1], weight.shape[0])
    _kernels.multiply(_rows(x), weight.t(), bias, activation, result)
    return result


@linear.register_fake
def _shape(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, activation: str = "none"
) -> torch.Tensor:
    _check(x, weight, bias, activation)
    return x.new_empty(*x.shape[:-1], weight.shape[0])


def _remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    x, weight, bias, ctx.activation = inputs
    ctx.save_for_backward(x, weight, bias, output if ctx.activation == "relu" else None)


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    x, weight, bias, output = ctx.saved_tensors
    if ctx.activation == "relu":
        gradient = torch.where(output > 0, gradient, 0)
    elif ctx.activation == "gelu":
        # The forward pass never wrote GELU's argument, so it is computed again.
        gradient = torch.ops.aten.gelu_backward(gradient, linear(x, weight, bias))
    needs = ctx.needs_input_grad
    return (
        linear(gradient, weight.t()) if needs[0] else None,
        linear(_rows(gradient).t(), _rows(x).t()) if needs[1] else None,
        _rows(gradient).sum(0) if bias is not None and needs[2] else None,
        None,
    )


linear.register_autograd(_backward, setup_context=_remember)
