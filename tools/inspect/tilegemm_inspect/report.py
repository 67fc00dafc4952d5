"""Turns an inspection into text."""

from __future__ import annotations

import linecache
import textwrap
from collections.abc import Iterator

from .findings import Finding, Verdict
from .inspection import Inspection
from .sass import Function
from .targets import GPUS, Outcome

MOST_PLACES = 5


def describe_outcome(outcome: Outcome) -> str:
    kernels = f"{outcome.kernels} kernel{'s' * (outcome.kernels != 1)}"
    if outcome.image is None:
        return f"no image ({kernels})"
    how = "native" if outcome.runs == "native" else "JIT from"
    return f"{how} {outcome.image} ({kernels}, {outcome.with_wgmma or 'none'} with wgmma)"


def describe_file(inspection: Inspection) -> Iterator[str]:
    yield f"machine code: {', '.join(inspection.machine_code) or 'none'}"
    yield f"PTX: {', '.join(inspection.ptx) or 'none'}"
    for gpu, outcomes in inspection.gpus.items():
        yield f"  {f'sm_{gpu} ({GPUS[gpu]})':32} {'; '.join(map(describe_outcome, outcomes))}"


def source_of(file: str, line: int) -> str:
    return f"{file}:{line}  {linecache.getline(file, line).strip()[:80]}".rstrip()


def describe_finding(finding: Finding) -> Iterator[str]:
    yield f"  {'error' if finding.fails else 'note'}: {finding.kind.replace('_', ' ')}: {finding.message}"
    for place in finding.places[:MOST_PLACES]:
        yield f"    {place.instructions:4} at {source_of(place.file, place.line)}"
    if len(finding.places) > MOST_PLACES:
        yield f"    and {len(finding.places) - MOST_PLACES} more lines"
    yield textwrap.fill(finding.advice, 110, initial_indent="    ", subsequent_indent="    ")


def describe_function(verdict: Verdict) -> Iterator[str]:
    yield f"{verdict.name} [{verdict.target}]"
    yield (
        f"  registers {verdict.registers}, static shared {verdict.static_shared_bytes}, stack {verdict.stack_bytes}, "
        f"spills {verdict.spill_stores}, wgmma {verdict.wgmma}, setmaxnreg {verdict.setmaxnreg}"
    )
    if peak := verdict.peak_pressure:
        yield f"  most registers live: {peak.registers} at {source_of(peak.file, peak.line)}"
    for finding in verdict.findings:
        yield from describe_finding(finding)


def listing(function: Function) -> Iterator[str]:
    """The machine code, under the source lines that it came from."""
    labels = {index: label for label, index in function.labels.items()}
    last = None
    for index, instruction in enumerate(function.code):
        if index in labels:
            yield f"  {labels[index]}:"
        if (line := instruction.line) and line != last:
            yield f"  // {source_of(*line)}"
            last = line
        yield f"    {instruction.address:04x}  {instruction}{'  // spill' * (instruction.address in function.spills)}"
