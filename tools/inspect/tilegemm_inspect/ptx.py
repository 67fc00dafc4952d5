"""What a function's PTX asked for, which is the only way to tell the programmer's waits from ptxas's."""

from __future__ import annotations

import re
from dataclasses import dataclass

HEADER = re.compile(r"\.(entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)")
WGMMA = re.compile(r"wgmma\.(?:(mma_async)|wait_group\.sync\.aligned\s+(\w+))")


@dataclass(frozen=True)
class Intent:
    is_kernel: bool
    has_wgmma: bool
    overlaps: bool  # Some wgmma is not waited for before the next.
    sets_registers: bool


def intents(text: str) -> dict[str, Intent]:
    parts = HEADER.split(text)
    found = {}
    for kind, name, body in zip(parts[1::3], parts[2::3], parts[3::3]):
        if "{" not in body:
            continue
        events = "".join("m" if mma else "0" if int(depth, 0) == 0 else "w" for mma, depth in WGMMA.findall(body))
        found[name] = Intent(kind == "entry", "m" in events, bool(re.search("m(?!0)", events)), "setmaxnreg" in body)
    return found
