"""The operator against PyTorch in fp64."""

import pytest
import torch
from tilegemm_torch import linear
from tilegemm_torch._kernels import DEVICE_TYPE

ACTIVATIONS = {"none": lambda x: x, "relu": torch.relu, "gelu": torch.nn.functional.gelu}
needs_gpu = pytest.mark.skipif(DEVICE_TYPE != "cuda", reason="needs a GPU")


def inputs(*shapes, dtype=torch.bfloat16, requires_grad=False):
    torch.manual_seed(1)
    return [(torch.randn(shape, device=DEVICE_TYPE) / 2).to(dtype).requires_grad_(requires_grad) for shape in shapes]


def exact(x, weight, bias=None, activation="none"):
    product = x.double() @ weight.double().t()
    return ACTIVATIONS[activation](product if bias is None else product + bias.double())


def assert_rounded(result, expected):
    torch.testing.assert_close(result.double(), expected, rtol=torch.finfo(result.dtype).eps, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("has_bias", [False, True])
def test_values_and_gradients(dtype, activation, has_bias):
    x, weight, bias, gradient = inputs((3, 23, 72), (45, 72), (45,), (3, 23, 45), dtype=dtype, requires_grad=True)
    leaves = [x, weight, bias] if has_bias else [x, weight]
    doubles = [leaf.detach().double().requires_grad_() for leaf in leaves]
    result, expected = linear(*leaves, activation=activation), exact(*doubles, activation=activation)
    assert_rounded(result, expected)
    ours, theirs = (
        torch.autograd.grad(result, leaves, gradient),
        torch.autograd.grad(expected, doubles, gradient.double()),
    )
    for got, wanted in zip(ours, theirs, strict=True):
        assert (got - wanted).norm() <= 2 * torch.finfo(dtype).eps * wanted.norm()


STRIDED = {
    "transposed": lambda matrix: matrix.t().contiguous().t(),
    "unaligned slice": lambda matrix: torch.nn.functional.pad(matrix, (1, 2), value=torch.nan)[:, 1:-2],
    "every other": lambda matrix: matrix.repeat_interleave(2, 1)[:, ::2],
    "broadcast": lambda matrix: matrix[:1].expand_as(matrix),
}


@pytest.mark.parametrize("x_strides", STRIDED)
@pytest.mark.parametrize("weight_strides", STRIDED)
def test_strides(x_strides, weight_strides):
    x, weight, bias = inputs((20, 40), (24, 40), (48,))
    x, weight = STRIDED[x_strides](x), STRIDED[weight_strides](weight)
    assert_rounded(linear(x, weight), exact(x, weight))
    assert_rounded(linear(x, weight, bias[::2], "relu"), exact(x, weight, bias[::2], "relu"))


@pytest.mark.parametrize("x_shape, n", [((16,), 8), ((0, 16), 8), ((4, 0), 8), ((4, 16), 0), ((4, 1), 1)])
def test_vectors_and_empty_tensors(x_shape, n):
    x, weight, bias = inputs(x_shape, (n, x_shape[-1]), (n,))
    assert_rounded(linear(x, weight), exact(x, weight))
    assert_rounded(linear(x, weight, bias), exact(x, weight, bias))


def test_errors_are_exceptions():
    x, weight = inputs((4, 16), (8, 16))
    with pytest.raises(TypeError, match="float16"):
        linear(x.float(), weight.float())
    with pytest.raises(ValueError, match=r"\(4, 16\) and weight \(16, 8\)"):
        linear(x, weight.t())
    with pytest.raises(ValueError, match="bias is"):
        linear(x, weight, x[0])
    with pytest.raises(ValueError, match="'tanh'"):
        linear(x, weight, None, "tanh")
    with pytest.raises(RuntimeError, match="tilegemm: A is 2147483648 x 0"):
        linear(x.new_empty(2**31, 0), weight[:0, :0])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_registration(activation):
    torch.library.opcheck(linear, (*inputs((5, 16), (8, 16), (8,), requires_grad=True), activation))


def test_compile():
    x, weight, bias = inputs((33, 64), (64, 64), (64,), requires_grad=True)

    def layers(x):
        return linear(linear(x, weight, bias, "gelu"), weight) * 2

    eager, compiled = layers(x), torch.compile(layers, fullgraph=True)(x)
    assert torch.equal(compiled, eager)
    gradients = [torch.autograd.grad(result.sum(), x)[0] for result in (compiled, eager)]
    torch.testing.assert_close(*gradients, rtol=0.02, atol=0.5)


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
