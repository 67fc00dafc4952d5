"""Times CUDA graphs at the power cap, as timing.cpp does."""

import math
import random
import statistics
from collections.abc import Callable

import torch

SUSTAIN_MILLISECONDS = 120
ORDER = random.Random(1)


def capture(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def replay(graph: torch.cuda.CUDAGraph, times: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(times):
        graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / times


def microseconds(graph: torch.cuda.CUDAGraph, milliseconds: float) -> float:
    """Of one replay, over about this long."""
    return replay(graph, math.ceil(milliseconds * 1000 / replay(graph, 1)))


def sustained(graphs: dict[str, torch.cuda.CUDAGraph], rounds: int = 3) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in graphs}
    for _ in range(rounds):
        for name in ORDER.sample(list(graphs), len(graphs)):
            microseconds(graphs[name], SUSTAIN_MILLISECONDS)
            times[name].append(microseconds(graphs[name], SUSTAIN_MILLISECONDS))
    return {name: statistics.median(each) for name, each in times.items()}
