"""A real model with its layers swapped, and with a quantized checkpoint loaded.

It is SmolLM2-135M, from the hub or from the folder in TILEGEMM_TEST_MODEL. The emulator takes its first two layers.
"""

import copy
import json
import os
from unittest import mock

import pytest
import tilegemm_torch as tg
import torch
import transformers
from compressed_tensors.compressors import compress_module, decompress_module
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme, initialize_module_for_quantization
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from safetensors.torch import load_file, save_file
from support import DEVICE_TYPE, assert_near, inputs

MODEL = os.environ.get("TILEGEMM_TEST_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
# "The cat is on the table." and so on, in the first part of the vocabulary.
TOKENS = torch.tensor([[504, 2644, 314, 335, 260, 3252, 30, 657]], device=DEVICE_TYPE)


@pytest.fixture
def model():
    whole = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16)
    if DEVICE_TYPE == "cpu":
        whole.model.layers, whole.config.num_hidden_layers = whole.model.layers[:2], 2
        whole.resize_token_embeddings(4096)
    return whole.to(DEVICE_TYPE)


def assert_as_accurate(ours, stock):
    """Both are as far from the model in fp32 as 16-bit rounding takes them. Decompressing may round once more."""
    with torch.no_grad():
        exact = copy.deepcopy(stock).float()(TOKENS).logits
        error, stock_error = ((each(TOKENS).logits - exact).norm() / exact.norm() for each in (ours, stock))
    assert error <= 2 * stock_error


def test_swapped_model(model):
    ours = tg.swap_layers(copy.deepcopy(model))
    assert {type(layer.mlp) for layer in ours.model.layers} == {tg.GatedMLP}
    assert torch.nn.Linear not in map(type, ours.modules())
    assert ours.state_dict().keys() == model.state_dict().keys()
    assert_as_accurate(ours, model)
    with torch.no_grad():
        assert_near(torch.compile(ours, fullgraph=True, backend="aot_eager")(TOKENS).logits, ours(TOKENS).logits)


def are_merged(model):
    """Whether the first attention layer gets its queries as a slice of a wider product."""
    strides, attention = [], model.model.layers[0].self_attn
    forward = attention.forward

    def spy(hidden_states, **others):
        strides.append(attention.q_proj(hidden_states).stride(-2))
        return forward(hidden_states, **others)

    with mock.patch.object(attention, "forward", spy), torch.no_grad():
        model(TOKENS)
    return strides[0] > attention.q_proj.out_features


@pytest.mark.parametrize("has_bias", [False, True])
def test_merged_projections(model, has_bias, tmp_path):
    with pytest.raises(ValueError, match=r"call swap_layers\(\) first"):
        tg.merge_qkv(model)
    for name, layer in model.named_modules():
        if has_bias and name.endswith(("q_proj", "k_proj", "v_proj")):
            layer.bias = torch.nn.Parameter(*inputs(layer.out_features))
    ours = tg.merge_qkv(tg.swap_layers(copy.deepcopy(model)))
    assert are_merged(ours)
    assert_as_accurate(ours, model)
    with torch.no_grad():
        assert_near(torch.compile(ours, fullgraph=True, backend="aot_eager")(TOKENS).logits, ours(TOKENS).logits)
    ours.save_pretrained(tmp_path)
    saved = load_file(tmp_path / "model.safetensors", device=DEVICE_TYPE)
    assert all(torch.equal(saved[key], value) for key, value in model.state_dict().items() if key != "lm_head.weight")

    for each in model, ours:
        values = each.model.layers[0].self_attn.v_proj
        values.weight = torch.nn.Parameter(values.weight * 2)
    assert not are_merged(ours)
    assert_as_accurate(ours, model)


@pytest.mark.parametrize("frozen", [(), ("gate_proj", "down_proj")])
@pytest.mark.parametrize("order", [1, 2])
def test_training_an_mlp(frozen, order):
    config = transformers.LlamaConfig(hidden_size=72, intermediate_size=200, num_attention_heads=1)
    torch.manual_seed(1)
    ours = tg.swap_layers(transformers.models.llama.modeling_llama.LlamaMLP(config)).to(DEVICE_TYPE, torch.bfloat16)
    for name in frozen:
        getattr(ours, name).requires_grad_(False)
    exact = transformers.models.llama.modeling_llama.LlamaMLP(config).to(DEVICE_TYPE, torch.float64)
    exact.load_state_dict(ours.state_dict())
    x, gradient = inputs((3, 50, 72), (3, 50, 72), requires_grad=True)
    assert ours(x).grad_fn.name() == "_SwigluMlpBackward"

    def derivatives(mlp, x, gradient):
        leaves = [x, *(value for name, value in mlp.named_parameters() if not name.startswith(frozen))]
        result = mlp(x)
        found = torch.autograd.grad(result, leaves, gradient, create_graph=order == 2)
        return result, *(found if order == 1 else torch.autograd.grad(found[0].square().sum(), leaves))

    for found, wanted in zip(
        derivatives(ours, x, gradient), derivatives(exact, x.double(), gradient.double()), strict=True
    ):
        assert_near(found, wanted)


def test_only_a_plain_gated_mlp_is_fused(model):
    stock = model.model.layers[0].mlp

    class Doubled(type(stock)):
        def forward(self, x):
            return super().forward(x) * 2

    doubled, unknown, hooked = Doubled(model.config), copy.deepcopy(stock), copy.deepcopy(stock)
    unknown.act_fn = torch.nn.ReLU6()
    assert type(tg.swap_layers(doubled)) is Doubled
    assert type(tg.swap_layers(unknown)) is type(stock)
    tg.swap_layers(hooked).up_proj.register_forward_hook(lambda module, given, result: result * 0)
    with torch.no_grad():
        assert not hooked(model.model.embed_tokens(TOKENS)).any()


SCHEMES = {
    "int4": {"num_bits": 4, "strategy": "group", "group_size": 64, "symmetric": False},
    "fp8": {"num_bits": 8, "type": "float", "strategy": "channel"},
    "nvfp4": {
        "num_bits": 4,
        "type": "float",
        "strategy": "tensor_group",
        "group_size": 16,
        "scale_dtype": torch.float8_e4m3fn,
        "zp_dtype": torch.float8_e4m3fn,
    },
}


def save_quantized(model, weights, folder):
    """Writes a checkpoint with compressed-tensors, and leaves the model as that package decompresses it."""
    layers = [module for module in model.model.requires_grad_(False).modules() if type(module) is torch.nn.Linear]
    for layer in layers:
        initialize_module_for_quantization(layer, QuantizationScheme(targets=["Linear"], weights=weights))
        overall = None
        if hasattr(layer, "weight_global_scale"):
            overall = layer.weight_global_scale.copy_(generate_gparam(layer.weight.min(), layer.weight.max()))
        groups = layer.weight.unflatten(1, (layer.weight_scale.shape[1], -1))
        scale, zero = calculate_qparams(groups.amin(2), groups.amax(2), weights, overall)
        layer.weight_scale.copy_(scale)
        layer.weight_zero_point.copy_(zero)
        compress_module(layer)
    save_file(
        {key: value.contiguous() for key, value in model.state_dict().items() if key != "lm_head.weight"},
        folder / "model.safetensors",
    )
    groups = {"group_0": {"targets": ["Linear"], "weights": weights.model_dump(mode="json")}}
    config = {"quantization_config": {"quant_method": "compressed-tensors", "config_groups": groups}}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    for layer in layers:
        decompress_module(layer)
    return model.state_dict()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_compressed_checkpoint(model, scheme, tmp_path):
    model.load_state_dict(
        save_quantized(copy.deepcopy(model), QuantizationArgs(**SCHEMES[scheme]), tmp_path), strict=False
    )
    ours = transformers.AutoModelForCausalLM.from_config(model.config, dtype=torch.bfloat16)
    tg.load_compressed(ours, tmp_path)
    assert sum(type(module) is tg.QuantizedLinear for module in ours.modules()) == 7 * len(ours.model.layers)
    assert_as_accurate(ours, model)
    assert_as_accurate(tg.merge_qkv(ours), model)
    assert are_merged(ours)


def test_a_checkpoint_of_another_model_changes_nothing(model, tmp_path):
    save_quantized(copy.deepcopy(model), QuantizationArgs(**SCHEMES["int4"]), tmp_path)
    del model.model.layers[1]
    model.model.norm.weight.detach().zero_()
    with pytest.raises(ValueError, match=r"no place .* model\.layers\."):
        tg.load_compressed(model, tmp_path)
    assert type(model.model.layers[0].mlp.up_proj) is torch.nn.Linear
    assert not model.model.norm.weight.any()
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ValueError, match="no quantization_config"):
        tg.load_compressed(model, tmp_path)
