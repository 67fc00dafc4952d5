"""The other products of plain tensors, against PyTorch in fp64."""

import pytest
import tilegemm_torch as tg
import torch
from support import DEVICE_TYPE, assert_gradients, assert_near, assert_rounded, inputs
from test_linear import ACTIVATIONS

ops = torch.ops.tilegemm


@pytest.mark.parametrize(
    "a_shape, b_shape",
    [
        ((24,), (24,)),
        ((3, 5, 24), (24, 16)),
        ((24,), (2, 24, 16)),
        ((2, 1, 9, 24), (3, 24, 16)),
        ((0, 9, 24), (0, 24, 16)),
    ],
)
def test_matmul_broadcasts_as_torch_does(a_shape, b_shape):
    a, b = inputs(a_shape, b_shape)
    result = tg.matmul(a, b)
    assert_rounded(result, a.double() @ b.double())
    assert torch.equal(tg.matmul(a, b, out=torch.empty_like(result)), result)


def test_gradients_of_a_batch():
    a, b = inputs((2, 9, 24), (2, 24, 16), requires_grad=True)
    assert_gradients(tg.matmul, torch.matmul, a, b)
    torch.library.opcheck(ops.bmm, (a, b))


def test_float32_is_multiplied_in_full():
    a, b = inputs((9, 200), (200, 16), dtype=torch.float32)
    assert_near(tg.matmul(a, b), a.double() @ b.double())


@pytest.mark.parametrize("activation", ["silu", "gelu_tanh", "relu"])
def test_gated(activation):
    def exact(x, gate, up):
        return ACTIVATIONS[activation](x @ gate.t()) * (x @ up.t())

    x, gate, up = inputs((3, 5, 72), (45, 72), (45, 72))
    assert_rounded(tg.gated_linear(x, gate, up, activation), exact(x.double(), gate.double(), up.double()))
    leaves = [tensor.requires_grad_() for tensor in (x, gate, up)]
    assert_gradients(lambda *given: tg.gated_linear(*given, activation), exact, *leaves)


def test_gated_registration():
    torch.library.opcheck(ops.gated_linear, (*inputs((15, 72), (45, 72), (45, 72), requires_grad=True), "silu"))


SCALES = {"tensor": ((), ()), "line": ((9, 1), (1, 136)), "block": ((9, 2), (2, 2))}


@pytest.mark.parametrize("kind", SCALES)
def test_scaled(kind):
    a, weight, bias = inputs((9, 256), (136, 256), (136,))
    a, b = a.to(torch.float8_e4m3fn), weight.to(torch.float8_e4m3fn).t()
    scale_a, scale_b = (scale + 2 for scale in inputs(*SCALES[kind], dtype=torch.float32))
    each_a, each_b = scale_a, scale_b
    if kind == "block":
        each_a, each_b = (
            scale_a.repeat_interleave(128, 1),
            scale_b.repeat_interleave(128, 0).repeat_interleave(128, 1)[:, :136],
        )
    assert_near(tg.scaled_mm(a, b, scale_a, scale_b, bias), (a.double() * each_a) @ (b.double() * each_b) + bias)
    # The schema's test compares inputs by a function that FP8 lacks.
    tests = ("test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic")
    torch.library.opcheck(ops.scaled_mm, (a, b, scale_a, scale_b, bias, torch.bfloat16), test_utils=tests)


def test_scales_must_fit():
    a, b = (tensor.to(torch.float8_e4m3fn) for tensor in inputs((9, 256), (256, 136)))
    one, few = inputs((), (8, 1), dtype=torch.float32)
    with pytest.raises(ValueError, match="scale_a is .* 9 values"):
        tg.scaled_mm(a, b, few, one)
    with pytest.raises(TypeError, match="scale_b must be float32"):
        tg.scaled_mm(a, b, one, one.half())


def test_groups_and_their_gradients():
    ends = [5, 5, 14]
    offs = torch.tensor(ends, device=DEVICE_TYPE)

    def exact(a, b):
        return torch.cat([a[begin:end] @ expert for begin, end, expert in zip([0, *ends], ends, b, strict=False)])

    a, b = inputs((16, 24), (3, 24, 40), requires_grad=True)
    assert_gradients(lambda a, b: tg.grouped_mm(a, b, offs)[:14], exact, a, b)
    torch.library.opcheck(ops.grouped_mm, (a.detach()[:14].requires_grad_(), b, offs.int()))
    with pytest.raises(ValueError, match="offs is .* 3 values"):
        tg.grouped_mm(a, b, offs[:2])


def test_masked_rows_are_neither_read_nor_written():
    a, b = inputs((3, 8, 24), (3, 24, 40))
    counts = torch.tensor([3, 0, 8], device=DEVICE_TYPE, dtype=torch.int32)
    is_used = (torch.arange(8, device=DEVICE_TYPE) < counts[:, None])[..., None]
    out = tg.masked_mm(torch.where(is_used, a, torch.nan), b, counts, 4, out=a.new_full((3, 8, 40), 7))
    assert_rounded(out, torch.where(is_used, a.double() @ b.double(), 7))
    torch.library.opcheck(ops.masked_mm, (a, b, torch.full_like(counts, 8), 4))


SOURCE = """
float epilogue(float x, float scale, float bias, float gain, float residual) {
  return tanhf(x * scale + bias) * gain + residual;
}"""


def test_an_epilogue_of_the_users():
    x, weight, *others = inputs((3, 5, 72), (45, 72), (), (45,), (5, 1), (3, 5, 45))
    scale, bias, gain, residual = (tensor.double() for tensor in others)
    expected = torch.tanh(x.double() @ weight.double().t() * scale + bias) * gain + residual
    assert_rounded(tg.fused_linear(x, weight, SOURCE, *others), expected)
    torch.library.opcheck(ops.fused_linear, (x, weight, SOURCE, others))
    with pytest.raises(ValueError, match="input 1 is .* does not broadcast"):
        tg.fused_linear(x, weight, SOURCE, others[0], others[1][:9])
    with pytest.raises(tg.CompileError, match=r"Epilogue.cu[(:]2:"):
        tg.fused_linear(x, weight, "float epilogue(float x) {\n  return y;\n}")
