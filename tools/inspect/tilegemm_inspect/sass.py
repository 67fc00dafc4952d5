"""Reads a cubin's functions: their instructions, source lines and resources."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .tools import InspectError, run

SECTION = re.compile(r"\s*\.section\s+\.text\.([^,]+),")
INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+\s+)?([A-Z][\w.]*)\s*([^;]*);")
LABEL = re.compile(r"(\.L\w+):")
POSITION = re.compile(r'"([^"]+)", line (\d+)')
TOOLKIT = re.compile(r"/cccl/|/include/(crt/|cuda|sm_\d|device_|vector_)|^/usr/include/")


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


@dataclass(frozen=True)
class Instruction:
    address: int
    guard: str
    opcode: str
    operands: tuple[str, ...]
    calls: tuple[Line, ...]  # Through inlining, innermost first.

    @property
    def line(self) -> Line | None:
        """The innermost line that is the user's own, or else tilegemm's."""
        ours = [line for line in self.calls if not TOOLKIT.search(line.file)]
        users = [line for line in ours if "/include/tilegemm/" not in f"/{line.file}"]
        return next(iter(users or ours or self.calls), None)

    def __str__(self) -> str:
        return f"{self.guard} {self.opcode} {', '.join(self.operands)}".strip()


@dataclass
class Function:
    symbol: str
    is_kernel: bool = False
    code: list[Instruction] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)  # Indices into the code.
    resources: dict[str, int] = field(default_factory=dict)
    spills: set[int] = field(default_factory=set)  # Addresses.
    live_registers: dict[int, int] = field(default_factory=dict)  # By address.

    @property
    def has_lines(self) -> bool:
        return any(instruction.calls for instruction in self.code)


def sections(disassembly: str) -> list[tuple[str, list[str]]]:
    parts = SECTION.split(disassembly)
    return [(symbol, body.splitlines()) for symbol, body in zip(parts[1::2], parts[2::2])]


def parse(symbol: str, lines: list[str]) -> Function:
    function = Function(symbol)
    calls: dict[Line, None] = {}
    calls_used = False
    for text in lines:
        if match := INSTRUCTION.match(text):
            address, guard, opcode, operands = match.groups("")
            split = tuple(operand.strip() for operand in operands.split(",") if operand.strip())
            function.code.append(Instruction(int(address, 16), guard.strip(), opcode, split, tuple(calls)))
            calls_used = True
        elif "//## File" in text:
            if calls_used:
                calls, calls_used = {}, False
            calls.update((Line(file, int(number)), None) for file, number in POSITION.findall(text))
        elif match := LABEL.match(text):
            function.labels[match[1]] = len(function.code)
        elif "STO_CUDA_ENTRY" in text:
            function.is_kernel = True
    return function


def read_resources(cubin: Path, functions: dict[str, Function]) -> None:
    for symbol, usage in re.findall(r"Function (\S+):\n(.*)", run("cuobjdump", "-res-usage", cubin)):
        if symbol in functions:
            functions[symbol].resources = {key: int(value) for key, value in re.findall(r"(\w+):(\d+)", usage)}


def read_spills(cubin: Path, functions: dict[str, Function]) -> None:
    """ptxas marks its spills, which tells them from arrays that the program keeps in local memory."""
    if not any(each.opcode.startswith("STL") for function in functions.values() for each in function.code):
        return
    parts = re.split(r"^\.nv\.info\.(\S+)$", run("cuobjdump", "-elf", cubin), flags=re.M)
    for symbol, body in zip(parts[1::2], parts[2::2]):
        if symbol in functions:
            offsets = re.findall(r"SpillRefill\s*:\s*Offset : (\w+)", body)
            functions[symbol].spills.update(int(offset, 16) for offset in offsets)


def read_pressure(cubin: Path, functions: dict[str, Function]) -> None:
    try:
        disassembly = run("nvdisasm", "-c", "-plr", "-lrm", "count", cubin)
    except InspectError:
        return  # It cannot follow every toolkit's code, and no verdict depends on this.
    for symbol, lines in sections(disassembly):
        for text in lines:
            if match := re.match(r"\s*/\*([0-9a-f]{4,})\*/.*?// \|\s*(\d+)", text):
                functions[symbol].live_registers[int(match[1], 16)] = int(match[2])


def read(cubin: Path, with_pressure: bool) -> list[Function]:
    try:
        listing = run("nvdisasm", "-c", "-gi", cubin)
    except InspectError:
        listing = run("nvdisasm", "-c", "-g", cubin)  # The same code, with only the innermost source lines.
    functions = {symbol: parse(symbol, lines) for symbol, lines in sections(listing)}
    for function in functions.values():
        if not function.code:
            raise InspectError(f"cannot read nvdisasm's listing of {function.symbol}")
    read_resources(cubin, functions)
    read_spills(cubin, functions)
    if with_pressure and any(function.has_lines for function in functions.values()):
        read_pressure(cubin, functions)
    return list(functions.values())
