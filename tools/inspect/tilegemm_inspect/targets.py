"""Predicts which image of each kernel the driver will pick on each GPU."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from .images import Image

GPUS = {
    75: "Turing",
    80: "Ampere, A100",
    86: "Ampere, A10 and RTX 30",
    89: "Ada",
    90: "Hopper",
    100: "Blackwell, B200",
    103: "Blackwell, B300",
    120: "Blackwell, RTX 50",
}


@dataclass(frozen=True)
class Outcome:
    runs: str  # native, jit or no image.
    image: str | None
    kernels: int
    with_wgmma: int


def number(image: Image) -> int:
    return int(image.target.rstrip("af"))


def can_run(image: Image, gpu: int) -> bool:
    if image.target.endswith("a"):
        return number(image) == gpu
    same_family = number(image) // 10 == gpu // 10
    return number(image) <= gpu and (same_family or (image.is_ptx and not image.target.endswith("f")))


def preference(image: Image) -> tuple[bool, int, bool]:
    return not image.is_ptx, number(image), image.target.endswith("a")


def predict(contents: dict[Image, dict[str, bool]]) -> dict[int, list[Outcome]]:
    """`contents` says, for each image, which kernels it has and whether each uses wgmma."""
    holders = defaultdict(list)
    for image, kernels in contents.items():
        for symbol in kernels:
            holders[symbol].append(image)

    outcomes = {}
    for gpu in GPUS:
        counts: Counter[tuple[str, str | None]] = Counter()
        with_wgmma: Counter[tuple[str, str | None]] = Counter()
        for symbol, images in holders.items():
            best = max((image for image in images if can_run(image, gpu)), key=preference, default=None)
            key = ("no image", None) if best is None else ("jit" if best.is_ptx else "native", best.name)
            counts[key] += 1
            with_wgmma[key] += best is not None and contents[best][symbol]
        outcomes[gpu] = [Outcome(*key, count, with_wgmma[key]) for key, count in counts.most_common()]
    return outcomes
