"""PyTorch's own parallel plans on a swapped model, in two processes over gloo."""

import copy
import itertools

import pytest
import tilegemm_torch as tg
import torch
import torch.distributed as dist
import transformers
from support import DEVICE_TYPE, assert_near, inputs
from test_products import SOURCE
from test_quantized import gptq, integers
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

pytestmark = pytest.mark.skipif(DEVICE_TYPE != "cpu", reason="gloo's collectives need CPU tensors, and so the emulator")


def assert_trains_alike(distribute):
    torch.manual_seed(1)
    config = transformers.LlamaConfig(
        vocab_size=16,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        attention_bias=True,
    )
    stock = transformers.LlamaForCausalLM(config).bfloat16()
    torch.nn.init.normal_(stock.model.layers[0].self_attn.o_proj.bias, std=0.02)
    ours, tokens = tg.swap_layers(copy.deepcopy(stock)), torch.arange(8)[None]
    distribute(ours)
    found, wanted = (model(tokens, labels=tokens) for model in (ours, stock))
    assert_near(found.logits, wanted.logits, roundings=4)
    found.loss.backward()
    wanted.loss.backward()
    for name in "self_attn.v_proj.weight", "self_attn.o_proj.bias", "mlp.gate_proj.weight", "mlp.down_proj.weight":
        gradient, expected = (model.model.layers[0].get_parameter(name).grad for model in (ours, stock))
        assert isinstance(gradient, DTensor)
        assert_near(gradient.full_tensor(), expected, roundings=4)


def tensor_parallel(mesh):
    plan = {f"self_attn.{x}_proj": ColwiseParallel() for x in "qkv"} | {
        f"mlp.{x}_proj": ColwiseParallel() for x in ("gate", "up")
    }
    plan |= {"self_attn.o_proj": RowwiseParallel(), "mlp.down_proj": RowwiseParallel()}
    assert_trains_alike(lambda model: parallelize_module(model.model.layers[0], mesh, plan))


def fully_sharded(mesh):
    assert_trains_alike(lambda model: [fully_shard(part, mesh=mesh) for part in (model.model.layers[0], model)])


def sharded_operands(mesh):
    x, weight, up, bias, batch, experts = inputs((6, 32), (16, 32), (16, 32), (16,), (2, 6, 32), (2, 32, 16))

    def placed(tensor, dim):
        return distribute_tensor(tensor, mesh, [Replicate() if dim is None or dim >= tensor.dim() else Shard(dim)])

    # Only a sum with no activation may be left partial, whichever was called first.
    assert tg.linear(placed(x, 1), placed(weight, 1), placed(bias, None)).placements == (Partial(),)
    assert tg.linear(placed(x, None), placed(weight, 0), placed(bias, 0), "relu").placements == (Shard(1),)
    packed, (wide,) = gptq(*integers()[:3]), inputs((6, 256))
    fp8 = [x.to(torch.float8_e4m3fn), weight.to(torch.float8_e4m3fn).t(), *inputs((6, 1), (1, 16), dtype=torch.float32)]
    calls = [
        (lambda *given: tg.linear(*given, "relu"), x, weight, bias),
        (tg.gated_linear, x, weight, up),
        (tg.matmul, batch, experts),
        (tg.grouped_mm, x, experts, torch.tensor([2, 6])),
        (lambda *given: tg.masked_mm(*given, 6), batch, experts, torch.tensor([6, 6])),
        (
            lambda x, weight, *rest: tg.fused_linear(x, weight, SOURCE, *rest),
            x,
            weight,
            *inputs((), (16,), (6, 1), (6, 16)),
        ),
        (lambda x, bytes: tg.linear(x, packed._replace(packed=bytes)), wide, packed.packed),
    ]
    for (function, first, second, *rest), (dim, other_dim) in itertools.product(
        calls, [(0, None), (None, 0), (1, 1), (2, 2)]
    ):
        result = function(placed(first, dim), placed(second, other_dim), *(placed(each, None) for each in rest))
        assert_near(result.full_tensor(), function(first, second, *rest))
    # gloo cannot move FP8, so each process cuts its own shard.
    rows = [DTensor.from_local(each.chunk(2)[dist.get_rank()], mesh, [Shard(0)]) for each in fp8[::2]]
    whole = [DTensor.from_local(each, mesh, [Replicate()]) for each in fp8[1::2]]
    assert_near(tg.scaled_mm(rows[0], whole[0], rows[1], whole[1]).full_tensor(), tg.scaled_mm(*fp8))


def process(rank, store):
    dist.init_process_group("gloo", f"file://{store}", world_size=2, rank=rank)
    for check in tensor_parallel, fully_sharded, sharded_operands:
        check(init_device_mesh("cpu", (2,)))
    dist.destroy_process_group()


def test_two_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(process, (tmp_path / "store",), nprocs=2)
