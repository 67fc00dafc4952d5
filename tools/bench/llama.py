#!/usr/bin/env python3
"""Times tilegemm_torch beside stock PyTorch: one call's host time, and a model of Llama-3.2-1B's shape."""

import argparse
import copy
import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import tilegemm_torch as tg
import torch
import transformers
from graphs import capture
from torch import nn

CONTEXT, PROMPT, GROUP = 512, 2048, 128
CONFIG = transformers.LlamaConfig(
    vocab_size=128256,
    hidden_size=2048,
    intermediate_size=8192,
    num_hidden_layers=16,
    num_attention_heads=32,
    num_key_value_heads=8,
    tie_word_embeddings=True,
)
Work = Callable[[], object]


def microseconds(work: Work, times: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(times):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e6 / times


def race(name: str, stock: Work, ours: Work, rounds: int, is_host_bound: bool = False) -> None:
    """Each round is 120 ms untimed and as long again timed, in random order.

    The host's speed drifts, and no clock has to settle for it, so it gets ten times as many rounds of a tenth as long.
    """
    rounds, length = (10 * rounds, 12e3) if is_host_bound else (rounds, 120e3)
    times: dict[Work, list[float]] = {stock: [], ours: []}
    counts = {
        work: max(1 if is_host_bound else 3, round(length / min(microseconds(work, 2) for _ in range(2))))
        for work in times
    }
    for _ in range(rounds):
        for work in random.sample(list(times), 2):
            microseconds(work, counts[work])
            times[work].append(microseconds(work, counts[work]))
    theirs, mine = map(statistics.median, times.values())
    print(f"{name:28} {theirs:10.1f} {mine:10.1f} {theirs / mine:6.3f}", flush=True)


def tokens(*shape: int) -> torch.Tensor:
    return torch.randint(CONFIG.vocab_size, shape, device="cuda", generator=torch.Generator("cuda").manual_seed(1))


def decoding(model: Any) -> Work:
    """One token after CONTEXT others. The mask is given whole, as a graph needs it."""
    cache, token = model(tokens(1, CONTEXT), logits_to_keep=1).past_key_values, tokens(1, 1)
    position, mask = torch.full_like(token, CONTEXT), token.new_ones(1, 1, 1, CONTEXT + 1, dtype=torch.bool)

    def step() -> object:
        before = copy.copy(cache)
        before.layers = [copy.copy(layer) for layer in cache.layers]
        return model(token, mask, position, before).logits

    return step


def replaying(step: Work) -> Work:
    # The step holds the memory that the graph reads.
    return partial(lambda graph, _: graph.replay(), capture(step), step)


def training(model: Any) -> Work:
    batch, optimizer = tokens(2, PROMPT), torch.optim.AdamW(model.parameters(), lr=1e-6, fused=True)

    def step() -> None:
        model(batch, labels=batch, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def with_int4_weights(stock: Any) -> Any:
    """Every linear layer but the head is rounded to nearest, in groups of GROUP."""
    model = copy.deepcopy(stock)
    for name, layer in list(model.model.named_modules()):
        if type(layer) is nn.Linear:
            groups = layer.weight.unflatten(1, (-1, GROUP))
            scales = groups.abs().amax(2) / 7
            codes = (groups / scales[..., None]).round().flatten(1).to(torch.int8)
            model.model.set_submodule(name, tg.QuantizedLinear(tg.pack_int(codes, scales, bits=4, group_size=GROUP)))
    return tg.swap_layers(model)


def check_logits(stock: Any, ours: Any) -> None:
    expected, found = (model(tokens(1, 16)).logits.float() for model in (stock, ours))
    if not (found - expected).norm() < 0.05 * expected.norm():
        raise SystemExit("our logits are wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=5, choices=range(1, 100), metavar="COUNT", help="of each contender"
    )
    rounds = parser.parse_args().rounds
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Transformers {transformers.__version__}")
    print(f"{'':28} {'stock us':>10} {'ours us':>10} {'ratio':>6}")
    for requires_grad in False, True:
        # The GPU is quicker than the host at this size.
        x, weight = (
            torch.randn(shape, device="cuda").bfloat16().requires_grad_(requires_grad)
            for shape in [(1, 16, 1024), (1024, 1024)]
        )
        calls = (partial(linear, x, weight) for linear in (nn.functional.linear, tg.linear))
        race("host, with gradients" if requires_grad else "host", next(calls), next(calls), rounds, is_host_bound=True)

    torch.manual_seed(1)
    with torch.device("cuda"):
        stock: Any = transformers.AutoModelForCausalLM.from_config(CONFIG, dtype=torch.bfloat16)
    ours = tg.swap_layers(copy.deepcopy(stock))
    with torch.no_grad():
        theirs, mine = decoding(stock), decoding(ours)
        check_logits(stock, ours)
        race("decode step, eager", theirs, mine, rounds, is_host_bound=True)
        graphed = replaying(theirs)
        race("decode step, graphed", graphed, replaying(mine), rounds)
        int4 = with_int4_weights(stock)
        race("decode step, graphed, int4", graphed, replaying(decoding(int4)), rounds)
        merged = tg.merge_qkv(copy.deepcopy(ours))
        check_logits(stock, merged)
        race("merged: eager", theirs, decoding(merged), rounds, is_host_bound=True)
        race("merged: graphed", graphed, replaying(decoding(merged)), rounds)
        race("merged: graphed, int4", graphed, replaying(decoding(tg.merge_qkv(int4))), rounds)
        prompt = tokens(1, PROMPT)
        race("prefill", partial(stock, prompt, logits_to_keep=1), partial(ours, prompt, logits_to_keep=1), rounds)
    race("training step", training(stock), training(ours), rounds)


if __name__ == "__main__":
    main()
