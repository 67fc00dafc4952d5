"""Judges one function, and says what usually causes each fault and what to do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from . import wgmma
from .ptx import Intent
from .sass import Function, Instruction

FAILING = {"serialized", "synchronous", "spill", "hazard"}

ADVICE = {
    "call": "A call does this: printf, assert, a function pointer, or with -rdc=true or -G any function that is not "
    "inlined. Remove it, or build with -DNDEBUG.",
    "registers": "The accumulators in flight probably do not fit in registers. Use a smaller tile or fewer threads, "
    "and remove any __trap().",
    "loop": "Usually an accumulator or a register A is touched before the wait that covers it, or a result that "
    "crossed a loop's back edge is read after wait_group 1 (C7514): wait first, then issue, then use the result.",
    "synchronous": "ptxas does this when it serializes a kernel, and machine code cannot show whether you asked for "
    "it. Compile with -lineinfo to find out.",
    "spill": "More values are live than the thread has registers. Use a smaller tile, keep fewer values across the "
    "mainloop, or allow more registers through __launch_bounds__ or setmaxnreg. In a plain tg::gemm, name a "
    "Config or give the epilogue fewer inputs. A few spills outside the mainloop cost little: see --allow-spills.",
    "hazard": "ptxas does not report this, and the result is undefined. It usually comes from a loop that loads a "
    "register A once a trip while the last one is in flight: take two steps a trip, as tg::pipelined does.",
    "setmaxnreg": "ptxas drops it under -rdc=true and -G, without both arguments of __launch_bounds__, and when the "
    "code after it needs more registers than it leaves.",
    "local_memory": "Usually an array indexed by a value that is not a constant, or an object whose address escapes, "
    "such as a parameter without __grid_constant__. Unroll the loop that indexes it.",
}


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    instructions: int


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    advice: str
    places: list[Place]

    @property
    def fails(self) -> bool:
        return self.kind in FAILING


@dataclass(frozen=True)
class Pressure:
    registers: int
    file: str
    line: int


@dataclass(frozen=True)
class Verdict:
    name: str
    symbol: str
    target: str
    registers: int
    static_shared_bytes: int
    stack_bytes: int
    spill_stores: int
    spill_loads: int
    wgmma: str  # none, pipelined, synchronous or serialized.
    setmaxnreg: str  # absent, kept or dropped.
    has_lines: bool
    peak_pressure: Pressure | None
    findings: list[Finding]


def places(instructions: Iterable[Instruction]) -> list[Place]:
    counts = Counter(line for instruction in instructions if (line := instruction.line))
    return [Place(line.file, line.number, count) for line, count in counts.most_common()]


def judge_wgmma(function: Function, intent: Intent | None) -> tuple[str, list[Finding]]:
    if not any(map(wgmma.is_wgmma, function.code)):
        return "none", []
    if not wgmma.is_synchronous(function):
        return "pipelined", []
    calls = [each for each in function.code if each.opcode.startswith("CALL.ABS")]
    if intent is not None and intent.overlaps:
        advice = ADVICE["call" if calls else "registers" if function.spills else "loop"]
        return "serialized", [Finding("serialized", "ptxas put a wait after every wgmma", advice, places(calls))]
    if intent is None and (calls or wgmma.has_idle_wait(function)):
        message = "there is a wait after every wgmma"
        return "synchronous", [Finding("synchronous", message, ADVICE["synchronous"], places(calls))]
    return "synchronous", []


def peak_pressure(function: Function) -> Pressure | None:
    known = [
        Pressure(function.live_registers[each.address], line.file, line.number)
        for each in function.code
        if each.address in function.live_registers and (line := each.line)
    ]
    return max(known, key=lambda pressure: pressure.registers, default=None)


def judge(function: Function, name: str, target: str, intent: Intent | None) -> Verdict:
    state, findings = judge_wgmma(function, intent)

    spills = [each for each in function.code if each.address in function.spills]
    stores = sum(each.opcode.startswith("ST") for each in spills)
    local = [each for each in function.code if each.opcode.startswith(("LDL", "STL")) and each not in spills]
    if spills:
        message = f"{stores} stores to local memory and {len(spills) - stores} loads"
        findings.append(Finding("spill", message, ADVICE["spill"], places(spills)))
    if local:
        findings.append(Finding("local_memory", f"{len(local)} accesses", ADVICE["local_memory"], places(local)))

    if hazards := wgmma.hazards(function):
        first, what = next(iter(hazards.items()))
        message = f"{first} at {first.address:#x} {what} that a wgmma still owns ({len(hazards)} such in all)"
        findings.append(Finding("hazard", message, ADVICE["hazard"], places(hazards)))

    kept = any(each.opcode.startswith("USETMAXREG") for each in function.code)
    dropped = not kept and intent is not None and intent.sets_registers
    if dropped:
        findings.append(Finding("setmaxnreg", "the PTX has it and the machine code does not", ADVICE["setmaxnreg"], []))

    return Verdict(
        name=name,
        symbol=function.symbol,
        target=target,
        registers=function.resources.get("REG", 0),
        static_shared_bytes=function.resources.get("SHARED", 0),
        stack_bytes=function.resources.get("STACK", 0),
        spill_stores=stores,
        spill_loads=len(spills) - stores,
        wgmma=state,
        setmaxnreg="kept" if kept else "dropped" if dropped else "absent",
        has_lines=function.has_lines,
        peak_pressure=peak_pressure(function),
        findings=findings,
    )
