"""Reads the benchmark's CSV, also as a spreadsheet has saved it again."""

from __future__ import annotations

import csv
import math
import re
import sys
from pathlib import Path
from typing import NamedTuple

COLUMNS = ["group", "layout", "m", "n", "k", "kernel"]
SUMMARY = re.compile(r"\b(totals?|sum|mean|geomean|average|median)\b", re.IGNORECASE)


class Row(NamedTuple):
    group: str
    layout: str
    m: int
    n: int
    k: int
    kernel: str
    numbers: list[float]


def find_header(lines: list[str], columns: list[str]) -> tuple[int, str, list[str]]:
    """The header's index, its separator and its names. A spreadsheet may have put a title above it."""
    candidates = [
        (index, separator, [cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator), [])])
        for index, line in enumerate(lines)
        for separator in ",;\t"
    ]
    if not candidates:
        raise ValueError("it is empty")
    index, separator, names = max(candidates, key=lambda each: len(set(columns) & set(each[2])))
    if set(columns).isdisjoint(names):
        raise ValueError(f"no line is a header with the columns {', '.join(columns)}")
    for column in columns:
        if (count := names.count(column)) != 1:
            raise ValueError(f"the header on line {index + 1} has {count or 'no'} columns named '{column}'")
    return index, separator, names


def read_size(row: dict[str, str], column: str) -> int:
    """A size is whole, so a mark before three digits can only separate thousands."""
    match = re.fullmatch(r"([1-9]\d{0,2}(?:[,.'\s]\d{3})+|[1-9]\d*)(?:[.,]00?)?", row[column])
    if match is None:
        raise ValueError(f"{column} is '{row[column]}', which is not a size")
    return int(re.sub(r"\D", "", match[1]))


def read_number(row: dict[str, str], column: str, separator: str) -> float:
    text = row[column]
    try:
        # Spreadsheets separate with semicolons where the decimal mark is a comma.
        number = float(text.replace(",", ".") if separator == ";" else text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"{column} is '{text}', which is not a positive number such as 1.05")
    return number


def read_row(row: dict[str, str], wanted: list[str], separator: str) -> Row:
    layout, kernel = row["layout"].lower(), row["kernel"].lower()
    if layout not in ("nt", "nn", "tn", "tt"):
        raise ValueError(f"layout is '{row['layout']}', which is not nt, nn, tn or tt")
    for column in ("group", "kernel"):
        if not row[column]:
            raise ValueError(f"{column} is empty")
    m, n, k = (read_size(row, column) for column in "mnk")
    return Row(row["group"], layout, m, n, k, kernel, [read_number(row, column, separator) for column in wanted])


def read_rows(lines: list[str], wanted: list[str]) -> list[Row]:
    start, separator, names = find_header(lines, [*COLUMNS, *wanted])
    width = max(index for index, name in enumerate(names, 1) if name)
    rows = []
    reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells, line = [cell.strip() for cell in raw], start + 1 + reader.line_num
        # Files that were joined repeat their header.
        if not any(cells) or [cell.lower() for cell in cells] == names:
            continue
        if SUMMARY.search(next(filter(None, cells))):
            print(f"chart.py: line {line} sums up other rows, so it is left out", file=sys.stderr)
            continue
        if len(cells) < width or any(cells[width:]):
            raise ValueError(f"line {line} has {len(cells)} values, and the header has {width}")
        try:
            rows.append(read_row(dict(zip(names, cells)), wanted, separator))
        except ValueError as error:
            raise ValueError(f"on line {line}, {error}") from None
    if not rows:
        raise ValueError("it has a header and no rows")
    return rows


def read(file: Path, wanted: list[str]) -> list[Row]:
    """`wanted` names the columns of numbers."""
    try:
        return read_rows(file.read_text(encoding="utf-8-sig").splitlines(keepends=True), wanted)
    except UnicodeDecodeError:
        raise ValueError(f"{file}: it is not UTF-8 text; save it as CSV UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{file}: {error}") from None
