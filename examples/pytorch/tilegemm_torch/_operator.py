"""Makes a product a PyTorch operator, with autograd, autocast, tracing, sharding and an out= form."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _native, _sharding

DEVICE_TYPE = "cpu" if _native.emulated else "cuda"
Result = tuple[Sequence[int], torch.dtype]

_LIBRARY = torch.library.Library("tilegemm", "DEF")
_PLAIN_TENSORS = {Tensor, torch.nn.Parameter}
_PLAIN_TYPES = {*_PLAIN_TENSORS, type(None), str, int, torch.dtype}
_AUTOCAST_TYPES = (torch.float32, torch.float16, torch.bfloat16)


def _tensors_in(arguments: Sequence[Any]) -> list[Tensor]:
    flat = [each for argument in arguments for each in (argument if isinstance(argument, list) else [argument])]
    return [each for each in flat if isinstance(each, Tensor)]


def _is_differentiated(arguments: Sequence[Any]) -> bool:
    tensors = _tensors_in(arguments)
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return True
    return forward_ad._current_level >= 0 and any(forward_ad.unpack_dual(each).tangent is not None for each in tensors)


def _is_any_mode_on() -> bool:
    return bool(
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or torch.is_autocast_enabled(DEVICE_TYPE)
        or forward_ad._current_level >= 0
    )


def is_plain_eager(arguments: Sequence[Any]) -> bool:
    """Whether the dispatcher would only pass these on: no mode is on, and the tensors are ordinary ones."""
    return not _is_any_mode_on() and _PLAIN_TYPES.issuperset(map(type, arguments)) and not arguments[0].is_meta


class _NoGradient(torch.autograd.Function):
    """Raises only if a gradient is really asked for, since a model's parameters require one even in inference."""

    @staticmethod
    def forward(ctx: Any, name: str, run: Callable[[], Tensor], *tensors: Tensor) -> Tensor:
        ctx.name_of_operator = name
        return run()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        raise NotImplementedError(f"tilegemm::{ctx.name_of_operator} has no gradient")


class Operator:
    """Defines tilegemm::NAME, and tilegemm::NAME_out, which takes the tensor to write first.

    A subclass has three static methods, which take the operator's arguments. `result` returns the result's shape and
    type, `compute` takes a Call first and fills that result, and `dimensions` is as _sharding.register takes it.
    """

    name: ClassVar[str]
    parameters: ClassVar[str]
    defaults: ClassVar[tuple[Any, ...]] = ()
    result: ClassVar[Callable[..., Result]]
    compute: ClassVar[Callable[..., None]]
    dimensions: ClassVar[Callable[..., str]]
    # Its forward() takes the function that runs the operator, and then the operator's arguments.
    gradients: ClassVar[type[torch.autograd.Function] | None] = None
    autocasts: ClassVar[bool] = True

    def __init__(self) -> None:
        _LIBRARY.define(f"{self.name}({self.parameters}) -> Tensor", tags=torch.Tag.pt2_compliant_tag)
        _LIBRARY.define(f"{self.name}_out(Tensor(a!) out, {self.parameters}) -> ()", tags=torch.Tag.pt2_compliant_tag)
        self.op = getattr(torch.ops.tilegemm, self.name).default
        self.out_op = getattr(torch.ops.tilegemm, f"{self.name}_out").default
        # Function.apply would only ask again for the modes that __call__ has ruled out.
        function = super(torch.autograd.Function, self.gradients or _NoGradient)
        self.apply_function: Callable[..., Tensor] = function.apply  # type: ignore[attr-defined]

        device = DEVICE_TYPE.upper()
        _LIBRARY.impl(self.op, self._completing(self.run), device)
        _LIBRARY.impl(self.op, self._completing(self._with_autograd), "Autograd")
        _LIBRARY.impl(self.out_op, self._completing(self._run_into, first=1), device)
        if self.autocasts:
            _LIBRARY.impl(self.op, self._with_autocast, f"Autocast{device}")
        torch.library.register_fake(self.op, self._completing(self._allocate), lib=_LIBRARY)
        torch.library.register_fake(self.out_op, lambda *arguments: None, lib=_LIBRARY)
        _sharding.register(self.op, self._completing(self.dimensions))

    def __call__(self, *arguments: Any, out: Tensor | None = None) -> Tensor:
        """A plain eager call goes past the dispatcher, since its Python kernels cost host time."""
        if out is not None:
            if _is_differentiated((*arguments, out)):
                raise RuntimeError(f"tilegemm::{self.name}: out= does not go with automatic differentiation")
            self.out_op(out, *arguments)
            if not torch.compiler.is_compiling():
                torch.autograd.graph.increment_version(out)
            return out
        if is_plain_eager(arguments):
            if torch.is_grad_enabled():
                for argument in arguments:
                    if type(argument) in _PLAIN_TENSORS and argument.requires_grad:
                        return self.differentiable(self.run, *arguments)
            return self.run(*arguments)
        result: Tensor = self.op(*arguments)
        return result

    def differentiable(self, run: Callable[..., Tensor], *arguments: Any) -> Tensor:
        """Returns run(*arguments), with its place in the autograd graph."""
        if self.gradients is None:
            return self.apply_function(self.name, lambda: run(*arguments), *_tensors_in(arguments))
        return self.apply_function(run, *arguments)

    def _completing(self, kernel: Callable[..., Any], first: int = 0) -> Callable[..., Any]:
        """The dispatcher leaves out the last arguments where they have their default values."""

        def completed(*arguments: Any) -> Any:
            missing = first + len(self.op._schema.arguments) - len(arguments)
            return kernel(*arguments, *self.defaults[len(self.defaults) - missing :])

        return completed

    def _allocate(self, *arguments: Any) -> Tensor:
        shape, dtype = self.result(*arguments)
        result: Tensor = arguments[0].new_empty(shape, dtype=dtype)
        return result

    def run(self, *arguments: Any) -> Tensor:
        """Computes a new result, below every mode."""
        out = self._allocate(*arguments)
        self.compute(_native.Call(out), *arguments)
        return out

    def _run_into(self, out: Tensor, *arguments: Any) -> None:
        shape, _ = self.result(*arguments)
        if out.shape != tuple(shape):
            raise ValueError(f"out is {tuple(out.shape)} and must be {tuple(shape)}")
        self.compute(_native.Call(out), *arguments)

    def _below_autograd(self, *arguments: Any) -> Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            result: Tensor = self.op(*arguments)
        return result

    def _with_autograd(self, *arguments: Any) -> Tensor:
        if not _is_differentiated(arguments):
            return self._below_autograd(*arguments)
        if forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active():
            raise NotImplementedError(f"tilegemm::{self.name} has no forward-mode or torch.func derivatives")
        return self.differentiable(self._below_autograd, *arguments)

    def _with_autocast(self, *arguments: Any) -> Tensor:
        dtype = torch.get_autocast_dtype(DEVICE_TYPE)
        cast = [a.to(dtype) if isinstance(a, Tensor) and a.dtype in _AUTOCAST_TYPES else a for a in arguments]
        with torch.autocast(DEVICE_TYPE, enabled=False):
            result: Tensor = self.op(*cast)
        return result
