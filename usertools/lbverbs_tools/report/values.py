# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The lbverbs authors

"""One value of a result file, checked. A ValueError says what is wrong with it."""

import re
from typing import Any

from lbverbs_tools.report.fields import FIELDS, Kind, plain

LEAST, LARGEST = 2.0 ** -64, 2.0 ** 64
SWITCHES = {"true": True, "on": True, "yes": True, "1": True,
            "false": False, "off": False, "no": False, "0": False}
KEYWORDS = ("op", "qp_type", "path", "pattern", "cc", "recovery", "idle", "like")
EMPTY = ("", "null", "na", "n/a", "#n/a", "nan", "-")
GROUPED = re.compile(r"([1-9]\d{0,2}([,.'\u2019\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[,.]000")


def number(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value <= LARGEST:
        raise ValueError("it must be a number from 0 to 2^64")
    result: float = value if value >= LEAST else 0
    return result


def number_in_text(text: str, whole: bool = True) -> float:
    """A spreadsheet may write a decimal comma, groups of digits or a percentage.

    Where we write whole numbers, 4,096 and 4.096 can only be groups; elsewhere they are fractions.
    """
    if text.isdecimal():
        return number(int(text))
    if whole and AMBIGUOUS.fullmatch(text):
        raise ValueError(f"that may be {text[:-4]} or {text[:-4]}000; save the numbers unformatted")
    if whole and (found := GROUPED.fullmatch(text)):
        text = f"{found[1].replace(found[2], '')}.{found[3] or 0}"
    try:
        return number(float(text.replace(",", ".").replace("%", "e-2").replace(" e", "e")))
    except ValueError:
        raise ValueError("it must be a plain number of 0 or more") from None


def from_json(name: str, value: Any) -> Any:
    field = FIELDS.get(name)
    if value is None:
        return field and field.off
    if field is None:
        return value if type(value) in (int, float) and 0 <= value <= LARGEST else plain(value)
    if field.kind == Kind.WORD:
        return plain(value).strip()
    if field.kind == Kind.SWITCH:
        if not isinstance(value, bool):
            raise ValueError("it must be true or false")
        return value
    if field.kind in (Kind.LIST, Kind.HISTOGRAM):
        if not isinstance(value, list):
            raise ValueError("it must be a list")
        return ([number(item) for item in value] if field.kind == Kind.LIST else value) or None
    return number(value)


def from_text(name: str, cell: str) -> Any:
    field, text = FIELDS.get(name), cell.strip()
    if text.startswith("'"):  # It keeps a spreadsheet from taking the text for a formula.
        text = text[1:]
    if text.lower() in EMPTY:
        return field and field.off
    if field is None:
        try:
            return number_in_text(text, whole=False)
        except ValueError:
            return plain(text.lower() if text.lower() in ("true", "false") else text)
    if field.kind == Kind.WORD:
        return plain(text.lower() if name in KEYWORDS else text)
    if field.kind == Kind.SWITCH:
        return from_json(name, SWITCHES.get(text.lower(), text))
    if field.kind == Kind.LIST:
        return [number_in_text(word) for word in text.split(" ") if word]
    if field.kind == Kind.HISTOGRAM:
        return text
    return number_in_text(text, whole=field.kind not in (Kind.REAL, Kind.SHARE))


def buckets(histogram: Any) -> list[tuple[float, float]]:
    """Histograms are most of a file, and few are drawn, so they are read only then."""
    if isinstance(histogram, str):
        histogram = [map(int, word.split(":")) for word in histogram.split()]
    return [(number(top), number(count)) for top, count in histogram]
