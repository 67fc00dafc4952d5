"""Draws speed against M, beside cuBLASLt's, with a panel for each layer."""

from __future__ import annotations

import math
from html import escape

from results import Row

WIDTH, HEIGHT, MARGIN, TOP, PER_ROW, TFLOPS_STEP = 330, 200, 50, 44, 2, 200
SERIES = {"cuBLASLt": "#888888", "tilegemm": "#2a7ab0"}


def tflops(row: Row, series: int) -> float:
    return 2e-6 * row.m * row.n * row.k / row.numbers[series]


def panel(title: str, rows: list[Row]) -> list[str]:
    """The rows are in the order of M, whose axis is logarithmic."""
    least, most = math.floor(math.log2(rows[0].m)), math.ceil(math.log2(rows[-1].m))
    top = TFLOPS_STEP * math.ceil(max(tflops(row, series) for row in rows for series in range(2)) / TFLOPS_STEP)

    def x(m: int) -> str:
        return f"{WIDTH * (math.log2(m) - least) / (most - least):.1f}"

    def y(speed: float) -> str:
        return f"{HEIGHT * (1 - speed / top):.1f}"

    parts = [f'<text x="{WIDTH // 2}" y="-8">{escape(title)}</text>']
    for speed in range(0, top + 1, TFLOPS_STEP):
        parts.append(
            f'<path d="M0 {y(speed)}H{WIDTH}" stroke="#dddddd"/><text x="-18" y="{y(speed)}" dy="4">{speed}</text>'
        )
    parts += [f'<text x="{x(2**power)}" y="{HEIGHT + 16}">{2**power}</text>' for power in range(least, most + 1)]
    for series, colour in enumerate(SERIES.values()):
        points = [(x(row.m), y(tflops(row, series))) for row in rows]
        parts.append(f'<polyline points="{" ".join(map(",".join, points))}" fill="none" stroke="{colour}"/>')
        parts += [f'<circle cx="{across}" cy="{down}" r="2.5" fill="{colour}"/>' for across, down in points]
    return parts


def draw(rows: list[Row]) -> str:
    """Each row's numbers are cuBLASLt's microseconds and ours."""
    layers: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: (row.k, row.n, row.m)):
        kernel = "" if row.kernel == "plain" else f" ({row.kernel})"
        layers.setdefault(f"{row.layout}, N = {row.n}, K = {row.k}{kernel}", []).append(row)
    panels = [panel(title, each) for title, each in layers.items() if each[0].m < each[-1].m]
    if not panels:
        raise ValueError("no N and K have several values of M")
    width, height = PER_ROW * (WIDTH + MARGIN) + 20, TOP + math.ceil(len(panels) / PER_ROW) * (HEIGHT + MARGIN) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        'font-size="11" text-anchor="middle"><rect width="100%" height="100%" fill="white"/>',
        '<text x="100" y="22" font-size="14">TFLOP/s against M</text>',
    ]
    for index, (name, colour) in enumerate(SERIES.items()):
        parts.append(f'<text x="{width - 160 + 90 * index}" y="22" font-size="14" fill="{colour}">{name}</text>')
    for index, drawn in enumerate(panels):
        left, down = MARGIN + index % PER_ROW * (WIDTH + MARGIN), TOP + 16 + index // PER_ROW * (HEIGHT + MARGIN)
        parts += [f'<g transform="translate({left} {down})">', *drawn, "</g>"]
    return "\n".join([*parts, "</svg>\n"])
