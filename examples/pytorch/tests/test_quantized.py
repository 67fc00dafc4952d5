"""Quantized weights from each kind of checkpoint, against a plain decoder."""

import pytest
import tilegemm_torch as tg
import torch
from support import DEVICE_TYPE, assert_near, inputs

K, N, GROUP = 256, 40, 128
IN_ORDER = torch.arange(K) // GROUP


def codes_of(*shape, below=16):
    return torch.randint(below, shape, generator=torch.Generator().manual_seed(sum(shape))).to(DEVICE_TYPE)


def words_of(codes, order=range(8)):
    """Eight codes of the last dimension in each int32."""
    return sum(codes[..., column::8] << 4 * place for place, column in enumerate(order)).int()


def integers(*experts):
    """Codes, zero points and scales, with K along the rows, and the weights that they stand for."""
    codes, zeros = codes_of(*experts, K, N), codes_of(*experts, K // GROUP, N)
    (scales,) = inputs(zeros.shape)
    each_zero, each_scale = (tensor.repeat_interleave(GROUP, -2) for tensor in (zeros, scales))
    return codes, zeros, scales, ((codes - each_zero) * each_scale.double()).bfloat16().double()


def gptq(codes, zeros, scales, order=IN_ORDER):
    g_idx = order.expand(*codes.shape[:-2], K)
    return tg.pack_gptq(
        words_of(codes.mT).mT, words_of(zeros), scales, g_idx, bits=4, group_size=GROUP, version=2, dtype=torch.bfloat16
    )


def test_gptq_and_awq():
    codes, zeros, scales, weights = integers()
    x, bias = inputs((9, K), (N,))
    packed = gptq(codes, zeros, scales)
    assert_near(tg.linear(x, packed), x.double() @ weights)
    assert_near(tg.linear(x, packed, bias, "relu"), torch.relu(x.double() @ weights + bias))
    order = (0, 2, 4, 6, 1, 3, 5, 7)
    awq = tg.pack_awq(words_of(codes, order), words_of(zeros, order), scales, group_size=GROUP, dtype=torch.bfloat16)
    assert torch.equal(awq.packed, packed.packed)
    torch.library.opcheck(torch.ops.tilegemm.quantized_linear, (x, *packed, "none", None, None, None))
    assert torch.equal(torch.compile(tg.linear, fullgraph=True, backend="aot_eager")(x, packed), tg.linear(x, packed))


def test_gated_weights_and_experts():
    *tensors, weights = integers(2)
    experts, (x,) = gptq(*tensors), inputs((9, K))
    gate, up = (experts._replace(packed=each) for each in experts.packed)
    products = x.double() @ weights
    assert_near(tg.gated_linear(x, gate, up), torch.nn.functional.silu(products[0]) * products[1])
    offs = torch.tensor([4, 9], device=DEVICE_TYPE)
    assert_near(tg.grouped_mm(x, experts, offs), torch.cat([products[0, :4], products[1, 4:]]))
    masked = tg.masked_mm(x[:8].view(2, 4, K), experts, torch.tensor([4, 2], device=DEVICE_TYPE), 3)
    assert_near(masked.flatten(0, 1)[:6], torch.cat([products[0, :4], products[1, 4:6]]))


def test_an_epilogue_with_a_number_and_a_mask():
    *tensors, weights = integers()
    packed, (x,), keep = gptq(*tensors), inputs((9, K)), codes_of(N) > 4
    source = "float epilogue(float x, float cap, float keep) { return keep != 0 ? fminf(x, cap) : -INFINITY; }"
    result = tg.fused_linear(x, packed, source, 2.5, keep)
    assert_near(result[:, keep], (x.double() @ weights).clamp(max=2.5)[:, keep])
    assert result[:, ~keep].isneginf().all()
    torch.library.opcheck(torch.ops.tilegemm.quantized_fused_linear, (x, *packed, source, [x[0, 0], keep]))
    with pytest.raises(ValueError, match="a function named epilogue"):
        tg.fused_linear(x, packed, "float other(float x) { return x; }")


def test_mxfp4_blocks_as_gpt_oss_has_them():
    codes, exponents, (x,) = codes_of(N, K), codes_of(N, K // 32, below=4) + 124, inputs((9, K))
    blocks = (codes[:, ::2] | codes[:, 1::2] << 4).byte().view(N, -1, 16)
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.float64, device=DEVICE_TYPE)
    weights = torch.cat([magnitudes, -magnitudes])[codes] * 2.0 ** (exponents - 127).repeat_interleave(32, 1)
    assert_near(tg.linear(x, tg.pack_mxfp4(blocks, exponents.byte())), x.double() @ weights.t())


def test_what_does_not_fit_is_refused():
    codes, zeros, scales, _ = integers()
    packed, (x,) = gptq(codes, zeros, scales), inputs((9, K))
    with pytest.raises(tg.Error, match="act-order"):
        gptq(codes, zeros, scales, torch.arange(K) % 2)
    with pytest.raises(ValueError, match="scales"):
        gptq(codes, zeros, scales[:, :-1])
    with pytest.raises(ValueError, match="A is 9 x 250"):
        tg.linear(x[:, :250], packed)
    with pytest.raises(ValueError, match="the packed tensor is"):
        tg.linear(x, packed._replace(out_features=100))
    with pytest.raises(ValueError, match="no weight format 'int3/128'"):
        tg.linear(x, packed._replace(format="int3/128"))
    with pytest.raises(TypeError, match="the 16-bit type that their format decodes to"):
        tg.linear(x.half(), packed)
    with pytest.raises(TypeError, match="b is a QuantizedWeight"):
        tg.matmul(x, packed)
    with pytest.raises(ValueError, match="codes from 0 to 15"):
        tg.pack_int(codes.t().to(torch.int8), scales.t(), bits=4, group_size=GROUP)
    layer = tg.QuantizedLinear(packed._replace(dtype=torch.float16))
    with pytest.raises(ValueError, match="the stored weights are"):
        layer.load_state_dict(tg.QuantizedLinear(packed).state_dict())
