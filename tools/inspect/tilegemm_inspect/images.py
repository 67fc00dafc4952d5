"""Takes the machine code and the PTX out of a file."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass
from pathlib import Path

from .tools import InspectError, find, run


@dataclass(frozen=True)
class Image:
    path: Path
    target: str  # Such as "80" or "90a".
    is_ptx: bool

    @property
    def name(self) -> str:
        return f"{'compute' if self.is_ptx else 'sm'}_{self.target}"


def extract(file: Path, directory: Path) -> list[Image]:
    if not file.is_file():
        raise InspectError(f"{file} is not a file")
    find("cuobjdump")
    find("nvdisasm")
    try:
        listing = run("cuobjdump", "-xelf", "all", "-xptx", "all", file.resolve(), directory=directory)
    except InspectError as error:
        if "does not contain device code" not in str(error):
            raise
        listing = ""
    images = [
        Image(directory / name, target, kind == "ptx")
        for name, target, kind in re.findall(r"^Extracting .*?\d+: (.*\.sm_(\d+[a-z]?)\.(cubin|ptx))", listing, re.M)
    ]
    if not images:
        raise InspectError(f"{file} holds no CUDA code")
    return images


def debug_ptx(cubin: Path) -> str:
    """The PTX that -lineinfo and -G leave inside the machine code, if any."""
    data = cubin.read_bytes()
    (table,) = struct.unpack_from("<Q", data, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", data, 0x3A)
    sections = [struct.unpack_from("<I20xQQ", data, table + index * entry_size) for index in range(count)]
    names = sections[names_index][1]
    texts = [
        data[offset : offset + size]
        for name, offset, size in sections
        if data.startswith(b".nv_debug_ptx_txt", names + name)
    ]
    return b"\n".join(texts).replace(b"\0", b"\n").decode(errors="replace")
