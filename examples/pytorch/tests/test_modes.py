"""Each of PyTorch's modes either works or raises."""

import pytest
import tilegemm_torch as tg
import torch
from support import DEVICE_TYPE, assert_near, inputs
from test_linear import ACTIVATIONS
from test_products import SOURCE
from torch.autograd import forward_ad


def test_autocast():
    x, weight, bias = inputs((15, 72), (45, 72), (45,), dtype=torch.float32, requires_grad=True)
    with torch.autocast(DEVICE_TYPE, torch.bfloat16):
        ours, theirs = tg.linear(x, weight, bias), torch.nn.functional.linear(x, weight, bias)
    assert ours.dtype == torch.bfloat16
    assert_near(ours, theirs)
    found, wanted = (torch.autograd.grad(result.square().sum(), weight)[0] for result in (ours, theirs))
    assert found.dtype == torch.float32
    assert_near(found.bfloat16(), wanted)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_second_derivatives(activation):
    x, weight, bias = inputs((15, 72), (45, 72), (45,), requires_grad=True)

    def second(linear):
        (first,) = torch.autograd.grad(linear(x, weight, bias).square().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), weight)[0]

    ours = second(lambda *given: tg.linear(*given, activation))
    assert_near(ours, second(lambda *given: ACTIVATIONS[activation](torch.nn.functional.linear(*given))), roundings=4)


@pytest.mark.parametrize("linear", [tg.linear, torch.ops.tilegemm.linear])
def test_forward_mode_and_function_transforms_raise(linear):
    x, weight = inputs((15, 72), (45, 72))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: linear(x, weight), (x,), (x,))
    with pytest.raises(NotImplementedError, match="forward-mode"), forward_ad.dual_level():
        linear(forward_ad.make_dual(x, x), weight)
    with pytest.raises(NotImplementedError, match=r"torch\.func"):
        torch.func.grad(lambda x: linear(x, weight).sum())(x)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_vmap():
    x, weight = inputs((2, 7, 72), (45, 72))
    assert torch.equal(torch.vmap(lambda rows: tg.linear(rows, weight))(x), tg.linear(x, weight))


def test_a_missing_gradient_raises_when_it_is_asked_for():
    x, weight, *others = inputs((3, 5, 72), (45, 72), (), (45,), (5, 1), (3, 5, 45))
    others[-1].requires_grad_()
    result = tg.fused_linear(x, weight, SOURCE, *others)
    with pytest.raises(NotImplementedError, match="fused_linear has no gradient"):
        result.sum().backward()


def test_inference_mode_and_meta_tensors():
    with torch.inference_mode():
        x, weight = inputs((15, 72), (45, 72))
        result = tg.linear(x, weight)
        assert_near(result, x.double() @ weight.double().t())
        assert torch.equal(tg.linear(x, weight, out=torch.empty_like(result)), result)
    assert tg.linear(x.to("meta"), weight.to("meta")).shape == (15, 45)


def test_every_form_compiles_with_no_graph_break():
    x, gate, up, experts, *others = inputs((3, 5, 72), (45, 72), (45, 72), (3, 72, 40), (), (45,), (5, 1), (3, 5, 45))
    offs = torch.tensor([5, 5, 15], device=DEVICE_TYPE)

    def forms(x):
        out = x.new_empty(3, 5, 45)
        tg.linear(x, gate, out=out)
        fused = tg.fused_linear(x, gate, SOURCE, *others)
        return (
            out,
            fused,
            tg.gated_linear(x, gate, up),
            tg.matmul(x, experts),
            tg.grouped_mm(x.flatten(0, 1), experts, offs),
        )

    for compiled, eager in zip(torch.compile(forms, fullgraph=True, backend="aot_eager")(x), forms(x), strict=True):
        assert torch.equal(compiled, eager)
