"""A column of numbers, however they are spelled, each as the float nearest to its digits."""

import re

import numpy as np
import polars as pl

from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats
from henka_service.files.table import Table, counted, shorten

_NO_VALUE = r"(?i)^(?:n/?a|nan|null|none|nil|undefined|no data|[-\u2013\u2014?.]+|#\S+)$"
_PARTS = r"^([-+]?) ?([$€£¥]?) ?([-+]?[.,]?\d(?:[\d.,]|[ '\u2019]\d{3})*(?:[eE][-+]?\d+)?) ?([^\d.,\s-][^\d]{0,11})?$"
_ANSWERS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_GROUPING = {".": ",", ",": "."}
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
SURELY_DECIMAL = r"^-?(?:\d+\.(?:\d\d?|\d{4,})|(?:0|\d{4,})\.\d+)$"

# What Grafana scales a value by when it exports formatted data.
_SECONDS = {"ns": 1e-9, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "hour": 3600, "day": 86_400}
_PREFIXES = {"": 1, "μ": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_PREFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGTP", 1)} | {"Mil": 1e6, "Bil": 1e9}
_MEASURE = re.compile(rf"({'|'.join(_PREFIXES)})((?:B|b|p|W|Wh|V|A|Hz)(?:/s)?)|(K|M|Mil|Bil)(?: (.+))?")


def read_numbers(table: Table, column: pl.Series, *, quietly: bool = False) -> Floats | None:
    """NaN where a cell holds no number. None for a column that is not one of numbers."""
    if column.dtype == pl.Decimal:
        column = column.cast(pl.String).cast(pl.Float64)
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).to_numpy()
    if column.dtype == pl.String and table.spelling.decimal != "." and (plain := _plain_commas(column)) is not None:
        return plain
    if column.dtype != pl.String or not _may_hold_numbers(column):
        return None
    digits, units = _split(column)
    mark = table.spelling.decimal or _decimal_mark(table, column, digits)
    numbers = _with_mark(digits, mark)
    if units is not None:
        numbers = _in_one_unit(table, column, numbers, units)
    values = numbers.to_numpy()
    unread = (numbers.is_null() & column.is_not_null()).to_numpy()
    if unread.any():
        wrong = unread & ~_holds(column, _NO_VALUE)
        if wrong.sum() > numbers.count():
            return None
        if not quietly:
            example = table.example(column, wrong if wrong.any() else unread)
            cells = counted(unread.sum(), "cell")
            table.note(f"skipped {cells} of column {shorten(column.name)} with no number, such as {example}")
    return values


def read_answers(column: pl.Series) -> Floats | None:
    """Yes and no as 1 and 0. None for a column that holds anything else."""
    if column.dtype == pl.Boolean:
        return column.cast(pl.Float64).to_numpy()
    if column.dtype != pl.String or not column.head(20).str.to_lowercase().is_in(list(_ANSWERS)).all():
        return None
    answers = column.str.to_lowercase().replace_strict(_ANSWERS, default=None, return_dtype=pl.Float64)
    return answers.to_numpy() if answers.count() == column.count() else None


def usable_values(table: Table, name: str, values: Floats) -> Floats:
    if not (huge := np.abs(values) > LARGEST_VALUE).any():
        return values
    example = table.example(table.cells[name], huge)
    table.note(f"skipped {counted(huge.sum(), 'cell')} of column {shorten(name)} over 1e100 in size, such as {example}")
    return np.where(huge, np.nan, values)


def _plain_commas(column: pl.Series) -> Floats | None:
    """The short way for the commonest column of text: nothing in it but numbers with decimal commas."""
    if not any(re.fullmatch(SURELY_DECIMAL, cell.replace(",", ".")) for cell in column.head(10).to_list() if cell):
        return None
    numbers = column.str.replace_many({",": ".", ".": ","}).cast(pl.Float64, strict=False)
    return numbers.to_numpy() if numbers.count() == column.count() else None


def _may_hold_numbers(column: pl.Series) -> bool:
    """A quick look, so that columns of dates and words cost nothing."""
    cells = column.drop_nulls()
    digits, _ = _split(cells.gather_every(len(cells) // 500 + 1))
    return bool(digits.str.contains(r"\d").any() or cells.head(500).str.contains(_NO_VALUE).all())


def _split(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """Each cell's signed digits and, if any cell has one, its unit."""
    plain = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).is_not_null()
    fancy = (~plain & text.is_not_null()).arg_true()
    if fancy.is_empty():
        return text, None
    spelled = text.gather(fancy).str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    spelled = spelled.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    sign, currency, digits, unit = spelled.str.extract_groups(_PARTS).struct.unnest()
    digits = text.clone().scatter(fancy, sign + digits.str.replace_all("[ '\u2019]", ""))
    units = pl.repeat("", len(text), eager=True).scatter(fancy, unit.fill_null(currency).fill_null(""))
    return digits, units if (units != "").any() else None


def _with_mark(digits: pl.Series, mark: str) -> pl.Series:
    grouping = _GROUPING[mark]
    if digits.str.contains(grouping, literal=True).any():
        grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:(?:[{grouping}]\d\d)*[{grouping}]\d{{3}})+(?:[{mark}]\d*)?$"
        ungrouped = digits.str.replace_all(grouping, "", literal=True)
        digits = ungrouped.zip_with(
            digits.str.contains(grouped), digits.set(digits.str.contains(grouping, literal=True).fill_null(False), None)
        )
    return digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)


def _evidence(digits: pl.Series) -> dict[str, Flags]:
    """For each decimal mark, the cells that can be read with no other."""
    point, comma = (_with_mark(digits, mark).is_not_null().to_numpy() for mark in ".,")
    return {mark: cells for mark, cells in {".": point & ~comma, ",": comma & ~point}.items() if cells.any()}


def _decimal_mark(table: Table, column: pl.Series, digits: pl.Series) -> str:
    """1,234 is read as the rest of its column says, or else the rest of the file."""
    commas = digits.str.contains(",", literal=True).any()
    if not commas and _holds(digits.head(100), SURELY_DECIMAL).any():
        return "."
    evidence, name = _evidence(digits), shorten(column.name)
    if len(evidence) == 2:
        cells = " and ".join(table.example(column, it) for it in evidence.values())
        raise table.error(f"column {name} mixes decimal marks, as in {cells}; pass --decimal . or --decimal ,")
    either_way = _holds(digits, _EITHER_WAY)
    if evidence or not either_way.any():
        return next(iter(evidence), ".")
    others = (it.drop_nulls().head(200) for it in table.cells[:, :50] if it.dtype == pl.String)
    elsewhere = {mark for it in others for mark in _evidence(_split(it)[0])}
    mark, example = "," if commas else ".", table.example(column, either_way)
    if elsewhere == {_GROUPING[mark]}:
        return _GROUPING[mark]
    # If every cell has the mark, the wrong guess only scales the column.
    uniform = either_way.sum() == digits.count()
    if (mark == "." and not table.points_may_group) or (uniform and elsewhere == {mark}):
        return mark
    if elsewhere == {mark} or (uniform and table.points_may_group):
        table.note(f"read {example} with a decimal mark; if it groups thousands, pass --decimal {_GROUPING[mark]}")
        return mark
    raise table.error(
        f"{example} of column {name} is ambiguous; pass --decimal {mark} if that is its decimal mark,"
        f" or --decimal {_GROUPING[mark]} if it groups thousands"
    )


def _in_one_unit(table: Table, column: pl.Series, numbers: pl.Series, units: pl.Series) -> pl.Series:
    """Bring 950 ms and 1.2 s to seconds. A stray cell in some other unit is not read."""
    counts = dict(units.filter(numbers != 0).value_counts().rows())
    scales = {unit: _scale(unit) for unit in counts}
    if not scales:
        return numbers
    base, _ = scales[max(sorted(counts), key=counts.__getitem__)]
    factors = {unit: factor for unit, (its_base, factor) in scales.items() if its_base == base}
    scaled = numbers * units.replace_strict(factors, default=None, return_dtype=pl.Float64)
    scaled = scaled.zip_with(numbers != 0, numbers)  # Zero needs no unit.
    strays = (scaled.is_null() & numbers.is_not_null()).to_numpy()
    if strays.sum() > 2 and len(counts) < 20:
        raise table.error(
            f"column {shorten(column.name)} mixes units, as in {table.example(column, scaled.is_not_null().to_numpy())}"
            f" and {table.example(column, strays)}; save plain numbers (in Grafana, switch off Formatted data)"
        )
    if set(factors.values()) != {1}:
        table.note(f"converted column {shorten(column.name)} to {base or 'plain numbers'}")
    return scaled


def _scale(unit: str) -> tuple[str, float]:
    """The base unit, and how many of it make this one."""
    if seconds := _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s")):
        return "s", float(seconds)
    if found := _MEASURE.fullmatch(unit):
        return found[2] or found[4] or "", float(_PREFIXES[found[1] or found[3] or ""])
    return unit, 1.0


def _holds(text: pl.Series, pattern: str) -> Flags:
    return np.asarray(text.str.contains(pattern).fill_null(False))
