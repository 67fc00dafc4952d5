"""Finds and runs NVIDIA's binary utilities."""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
from pathlib import Path

MOST_BYTES = 4 << 30


class InspectError(Exception):
    """The file could not be inspected, which must never count as a pass."""


def find(tool: str) -> str:
    """Looks on PATH, then in the toolkit."""
    nvcc = shutil.which("nvcc")
    toolkits = [os.environ.get("CUDA_PATH"), nvcc and str(Path(nvcc).resolve().parents[1]), "/usr/local/cuda"]
    for path in [None, *(os.path.join(root, "bin") for root in toolkits if root)]:
        if found := shutil.which(tool, path=path):
            return found
    raise InspectError(f"{tool} is not on PATH; it comes with the CUDA Toolkit, and conda-forge has cuda-{tool}")


def limit_memory() -> None:
    """On some of CUDA 12's line tables, nvdisasm 13.0 takes memory without end."""
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES if most < 0 else min(most, MOST_BYTES), most))


def run(tool: str, *arguments: str | Path, directory: Path | None = None) -> str:
    command = [find(tool), *arguments]
    result = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, errors="replace", preexec_fn=limit_memory
    )
    if result.returncode != 0:
        lines = result.stderr.strip().splitlines()
        raise InspectError(f"{tool} failed: {lines[-1] if lines else f'exit status {result.returncode}'}")
    return result.stdout
