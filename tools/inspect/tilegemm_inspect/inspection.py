"""Everything that is known about one file."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from . import images, names, ptx, sass, targets
from .findings import Verdict, judge
from .tools import InspectError


@dataclass(frozen=True)
class Inspection:
    machine_code: list[str]
    ptx: list[str]
    gpus: dict[int, list[targets.Outcome]]
    functions: list[tuple[Verdict, sass.Function]]


def inspect(file: Path, with_pressure: bool) -> Inspection:
    contents: dict[images.Image, dict[str, bool]] = {}
    embedded: dict[str, dict[str, ptx.Intent]] = defaultdict(dict)
    functions = []
    with tempfile.TemporaryDirectory() as directory:
        found = images.extract(file, Path(directory))
        for image in (image for image in found if image.is_ptx):
            intents = ptx.intents(image.path.read_text(errors="replace"))
            embedded[image.target].update(intents)
            contents[image] = {symbol: intent.has_wgmma for symbol, intent in intents.items() if intent.is_kernel}
        for image in (image for image in found if not image.is_ptx):
            code = sass.read(image.path, with_pressure)
            intents = embedded[image.target] | ptx.intents(images.debug_ptx(image.path))
            short = names.short_names([function.symbol for function in code])
            judged = [(judge(each, short[each.symbol], image.name, intents.get(each.symbol)), each) for each in code]
            contents[image] = {each.symbol: verdict.wgmma != "none" for verdict, each in judged if each.is_kernel}
            functions += judged
    if not functions and not any(contents.values()):
        raise InspectError(f"{file} holds no CUDA code")

    def names_of(is_ptx: bool) -> list[str]:
        ordered = sorted((image for image in found if image.is_ptx == is_ptx), key=targets.preference)
        return list(dict.fromkeys(image.name for image in ordered))

    return Inspection(names_of(False), names_of(True), targets.predict(contents), functions)
