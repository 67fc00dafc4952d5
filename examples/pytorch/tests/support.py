"""What the tests share. They run on the GPU, or on the CPU if the package was built for the emulator."""

import pytest
import torch
from tilegemm_torch._operator import DEVICE_TYPE

needs_gpu = pytest.mark.skipif(DEVICE_TYPE != "cuda", reason="needs a GPU")


def inputs(*shapes, dtype=torch.bfloat16, requires_grad=False):
    torch.manual_seed(1)
    return [(torch.randn(shape) / 2).to(DEVICE_TYPE, dtype).requires_grad_(requires_grad) for shape in shapes]


def assert_rounded(result, expected):
    torch.testing.assert_close(result.double(), expected, rtol=torch.finfo(result.dtype).eps, atol=1e-3)


def assert_near(result, expected, roundings=2):
    assert result.shape == expected.shape
    assert (result.double() - expected).norm() <= roundings * torch.finfo(result.dtype).eps * expected.double().norm()


def assert_gradients(ours, exact, *leaves):
    """Compares the two functions' results and gradients. The second gets the leaves in fp64."""
    doubles = [leaf.detach().double().requires_grad_() for leaf in leaves]
    result, expected = ours(*leaves), exact(*doubles)
    assert_near(result, expected)
    (gradient,) = inputs(result.shape, dtype=result.dtype)
    found, wanted = (
        torch.autograd.grad(result, leaves, gradient),
        torch.autograd.grad(expected, doubles, gradient.double()),
    )
    for got, want in zip(found, wanted, strict=True):
        assert_near(got, want)
