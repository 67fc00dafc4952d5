"""Finds and runs NVIDIA's binary utilities."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path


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


def run(tool: str, *arguments: str | Path, directory: Path | None = None) -> str:
    result = subprocess.run([find(tool), *arguments], cwd=directory, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        lines = result.stderr.strip().splitlines()
        raise InspectError(f"{tool} failed: {lines[-1] if lines else f'exit status {result.returncode}'}")
    return result.stdout
