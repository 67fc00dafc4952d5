"""DTensor's sharding rules, derived from the letters of each tensor's dimensions."""

from collections.abc import Callable
from typing import Any

import torch

SUMMED = "k"
WHOLE = "_"


def leading(tensor: Any, kept: int) -> str:
    """Letters for all but the last `kept` dimensions."""
    return "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[: tensor.ndim - kept]


def register(op: Any, dimensions: Callable[..., str]) -> None:
    """`dimensions` takes the operator's arguments, and returns letters such as "mk nk n -> mn".

    They are those of each tensor that is given, and then the result's. All dimensions with one letter may be sharded
    together, except for WHOLE. Sharding SUMMED leaves a partial sum, of which a tensor without that letter is a term.
    """
    if not torch.distributed.is_available():
        return
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
    from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
    from torch.distributed.tensor.experimental import register_sharding

    def placement(letters: str, sharded: str) -> Any:
        return Shard(letters.index(sharded)) if sharded in letters else Partial() if sharded == SUMMED else Replicate()

    def strategies(*arguments: Any) -> list[tuple[list[Any], list[Any]]]:
        given, result = dimensions(*arguments).split(" -> ")
        inputs = given.split(" ")
        sharded = [
            ([placement(result, x)], [placement(each, x) for each in inputs]) for x in sorted(set(given) - {WHOLE, " "})
        ]
        return [([Replicate()], [Replicate()] * len(inputs)), *sharded]

    register_sharding(op)(strategies)
    # DTensor remembers its choices, and would otherwise take one that was made for another activation.
    DTensor._op_dispatcher.sharding_propagator.op_to_schema_info[op] = RuntimeSchemaInfo(0, needs_pytree=True)
