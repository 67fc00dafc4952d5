"""The operator against PyTorch in fp64."""

from functools import partial

import pytest
import torch
from support import DEVICE_TYPE, assert_gradients, assert_rounded, inputs, needs_gpu
from tilegemm_torch import linear

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "gelu_tanh": partial(torch.nn.functional.gelu, approximate="tanh"),
    "silu": torch.nn.functional.silu,
}


def exact(x, weight, bias=None, activation="none"):
    product = x.double() @ weight.double().t()
    return ACTIVATIONS[activation](product if bias is None else product + bias.double())


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_values_and_gradients(activation):
    leaves = inputs((3, 5, 72), (45, 72), (45,), requires_grad=True)
    assert_rounded(linear(*leaves, activation), exact(*leaves, activation))
    assert_gradients(partial(linear, activation=activation), partial(exact, activation=activation), *leaves)


def test_float16_with_no_bias():
    x, weight = inputs((15, 72), (45, 72), dtype=torch.float16)
    assert_rounded(linear(x, weight), exact(x, weight))


def test_relu_passes_the_gradient_of_nan_on():
    x, weight, bias = inputs((15, 72), (45, 72), (45,))
    bias[3] = torch.nan
    result = linear(x, weight, bias.requires_grad_(), "relu")
    assert result[:, 3].isnan().all()
    assert torch.autograd.grad(result.sum(), bias)[0][3] == 15


STRIDED = {
    "transposed": lambda matrix: matrix.t().contiguous().t(),
    "unaligned slice": lambda matrix: torch.nn.functional.pad(matrix, (1, 2), value=torch.nan)[:, 1:-2],
    "every other": lambda matrix: matrix.repeat_interleave(2, 1)[:, ::2],
    "negated": torch._neg_view,
    "broadcast": lambda matrix: matrix[:1].expand_as(matrix),
}


@pytest.mark.parametrize("x_strides", STRIDED)
@pytest.mark.parametrize("weight_strides", STRIDED)
def test_strides(x_strides, weight_strides):
    x, weight, bias = inputs((20, 40), (24, 40), (48,))
    x, weight = STRIDED[x_strides](x), STRIDED[weight_strides](weight)
    assert_rounded(linear(x, weight), exact(x, weight))
    if "transposed" not in (x_strides, weight_strides):
        assert_rounded(linear(x, weight, bias[::2], "relu"), exact(x, weight, bias[::2], "relu"))


@pytest.mark.parametrize("x_shape, n", [((16,), 8), ((0, 16), 8), ((4, 0), 8), ((4, 16), 0), ((4, 1), 1)])
def test_vectors_and_empty_tensors(x_shape, n):
    x, weight, bias = inputs(x_shape, (n, x_shape[-1]), (n,))
    assert_rounded(linear(x, weight), exact(x, weight))
    assert_rounded(linear(x, weight, bias), exact(x, weight, bias))


def test_errors_are_exceptions():
    x, weight = inputs((4, 16), (8, 16))
    with pytest.raises(TypeError, match="x is torch.float64"):
        linear(x.double(), weight)
    with pytest.raises(TypeError, match="tilegemm: "):
        linear(x.half(), weight)
    with pytest.raises(ValueError, match="A is 4 x 16, B is 8 x 16"):
        linear(x, weight.t().contiguous())
    with pytest.raises(ValueError, match="weight is .* two dimensions"):
        linear(x, weight[0])
    with pytest.raises(ValueError, match="bias is"):
        linear(x, weight, x[0])
    with pytest.raises(ValueError, match="'tanh'"):
        linear(x, weight, None, "tanh")
    with pytest.raises(RuntimeError, match="tilegemm: A is 2147483648 x 0"):
        linear(x.new_empty(2**31, 0), weight[:0, :0])


def test_out():
    x, weight = inputs((2, 7, 72), (45, 72))
    wide = x.new_zeros(2, 7, 50)
    out, version = wide[..., 2:47], wide._version
    assert linear(x, weight, out=out) is out
    assert_rounded(out, exact(x, weight))
    assert wide._version > version
    assert not wide[..., :2].any() and not wide[..., 47:].any()
    with pytest.raises(ValueError, match=r"out is \(7, 2, 45\)"):
        linear(x, weight, out=x.new_empty(7, 2, 45))
    with pytest.raises(ValueError, match="strides"):
        linear(x, weight, out=x.new_empty(2, 7, 90)[..., ::2])
    with pytest.raises(ValueError, match="D overlaps A"):
        linear(x, weight, out=x[..., :45])
    with pytest.raises(RuntimeError, match="out= does not go"):
        linear(x, weight.requires_grad_(), out=out)


@pytest.mark.parametrize("activation", ["none", "relu", "gelu"])
def test_registration(activation):
    torch.library.opcheck(linear, (*inputs((5, 16), (8, 16), (8,), requires_grad=True), activation))


def test_compile():
    x, weight, bias = inputs((15, 64), (64, 64), (64,), requires_grad=True)

    def layers(x):
        return linear(linear(x, weight, bias, "gelu"), weight) * 2

    eager, compiled = layers(x), torch.compile(layers, fullgraph=True)(x)
    assert torch.equal(compiled, eager)
    gradients = [torch.autograd.grad(result.sum(), x)[0] for result in (compiled, eager)]
    torch.testing.assert_close(*gradients, rtol=0.02, atol=0.5)


@needs_gpu
def test_scratch_memory_is_pytorchs():
    x, weight = inputs((512, 1001), (512, 1001))
    out = linear(x, weight)
    torch.cuda.reset_peak_memory_stats()
    linear(x, weight, out=out)
    assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() >= x.nbytes


@needs_gpu
def test_tensors_on_the_cpu():
    x, weight = inputs((4, 16), (8, 16))
    with pytest.raises(ValueError, match="weight is on cpu"):
        linear(x, weight.cpu())
    with pytest.raises(ValueError, match="must be on a GPU"):
        linear(x.cpu(), weight.cpu())


@needs_gpu
def test_current_stream():
    source, weight = inputs((64, 256), (128, 256))
    x = torch.zeros_like(source)
    linear(x, weight)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        result = linear(x.copy_(source), weight)
    torch.cuda.synchronize()
    assert_rounded(result, exact(source, weight))


@pytest.mark.skipif(DEVICE_TYPE != "cuda" or torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_second_device():
    x, weight = (tensor.to("cuda:1") for tensor in inputs((64, 256), (128, 256)))
    assert_rounded(linear(x, weight), exact(x, weight))


@needs_gpu
@pytest.mark.parametrize("k", [256, 255])
def test_cuda_graph(k):
    x, weight, bias = inputs((16, k), (128, k), (128,))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = linear(x, weight, bias, "gelu")
    for _ in range(3):
        x.normal_()
        graph.replay()
        assert_rounded(result, exact(x, weight, bias, "gelu"))
