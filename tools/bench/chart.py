#!/usr/bin/env python3
"""Draws the benchmark's CSV as an SVG: one bar for each shape, from parity to its ratio."""

from __future__ import annotations

import argparse
import math
import sys
from html import escape
from pathlib import Path

import curves
from results import Row, read

ROW, LEFT, WIDTH, TOP = 16, 290, 480, 44
WIN, LOSS = "#2a7ab0", "#c8553d"


def name_of(row: Row) -> str:
    return f"{row.group} {row.layout} {row.m}×{row.n}×{row.k}" + ("" if row.kernel == "plain" else f" ({row.kernel})")


def draw(bars: list[tuple[str, float]]) -> str:
    logs = [0.0, *(math.log(ratio) for _, ratio in bars)]
    low, high = min(logs) - 0.02, max(logs) + 0.02

    def place(ratio: float) -> float:
        return LEFT + WIDTH * (math.log(ratio) - low) / (high - low)

    height, parity = TOP + ROW * len(bars) + 10, place(1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 50}" height="{height}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-size="14">Speed relative to cuBLASLt, on a logarithmic scale</text>',
    ]
    for index, (name, ratio) in enumerate(bars):
        y, (left, right) = TOP + ROW * index, sorted((parity, place(ratio)))
        fill = WIN if ratio >= 1 else LOSS
        parts += [
            f'<text x="{LEFT - 10}" y="{y + 10}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{left:.1f}" y="{y}" width="{right - left:.1f}" height="12" fill="{fill}"/>',
            f'<text x="{right + 4:.1f}" y="{y + 10}">{ratio:.2f}</text>',
        ]
    parts.append(f'<path d="M{parity:.1f} {TOP - 6}V{height - 6}" stroke="black"/></svg>\n')
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("svg", type=Path, help="a new file")
    parser.add_argument("--against-m", action="store_true", help="draw speed against M instead, for each N and K")
    arguments = parser.parse_args()
    try:
        if arguments.against_m:
            picture = curves.draw(read(arguments.csv, ["baseline_us", "tilegemm_us"]))
        else:
            picture = draw([(name_of(row), row.numbers[0]) for row in read(arguments.csv, ["ratio"])])
        with arguments.svg.open("x", encoding="utf-8") as output:
            output.write(picture)
    except (OSError, ValueError) as error:
        sys.exit(f"chart.py: {error}")


if __name__ == "__main__":
    main()
