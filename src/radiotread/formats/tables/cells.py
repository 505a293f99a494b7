"""Numbers and texts, as people and spreadsheets write them."""

from typing import Any

import polars as pl

from radiotread.core.arrays import Floats, Texts
from radiotread.core.errors import RadiotreadError
from radiotread.formats.context import Context

BLANKS = ["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "nat", "\\n"]
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"


def strings(column: pl.Series) -> pl.Series:
    """A column as text. Whole numbers lose the ".0" that a frame with gaps gives them."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_text(value: object) -> str | None:
    if type(value) is str and value.isascii():
        return value
    if value is None or value != value:  # NaN
        return None
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair, and polars cannot


def as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return float("nan")


def texts(column: pl.Series) -> Texts:
    return strings(column).str.strip_chars().fill_null("").to_numpy()


def numbers(column: pl.Series, header: str, decimal_comma: bool, context: Context) -> Floats:
    """NaN where a cell holds no number. Units, typographic signs, decimal commas and digit groups are understood.

    `decimal_comma` settles what the column itself cannot: 1,234 is then a little over one, and 1.234 over a thousand.
    """
    topic = f"the decimal mark of {header!r}"
    if column.dtype.is_numeric():
        if not decimal_comma:
            context.choose(topic, ".")
        exact = pl.Float32 if column.dtype == pl.Int16 else pl.Float64
        return (column if column.dtype.is_float() else column.cast(exact)).to_numpy()
    column = column.cast(pl.String)
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count() and not (decimal_comma and column.str.contains(r"\.\d{3}$").any()):
        return numbers(plain, header, decimal_comma, context)
    column = column.str.normalize("NFKC").str.replace_all(r"(?i)[\s'\u2019]|(dbm?|ms?|%|°)\s*$", "")
    column = column.str.replace("[\u2212\u2013]", "-").str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-$1$2")
    decimal = _decimal_mark(column.filter(column.str.contains(r"^[+-]?[\d.,]*\d([eE][+-]?\d+)?$")), decimal_comma)
    if decimal is None:
        example = column.filter(column.str.contains(r"\d,\d"))[0]
        raise RadiotreadError(
            f"the comma in {example!r} in column {header!r} may mark decimals or thousands: "
            "save numbers with a decimal point and no thousands separator"
        )
    context.choose(topic, decimal)
    group = "," if decimal == "." else "."
    ungrouped = column.str.replace_all(group, "", literal=True)
    column = ungrouped.zip_with(column.str.contains(_GROUPED.format(group, decimal)), column)
    return column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()


def _decimal_mark(column: pl.Series, decimal_comma: bool) -> str | None:
    """A mark that cannot be grouping digits marks decimals. None if commas could do either."""
    commas, points = (column.filter(column.str.contains(mark, literal=True)) for mark in ",.")
    if not commas.str.contains(_GROUPED.format(",", ".")).all():
        return ","
    if not points.str.contains(_GROUPED.format(".", ",")).all() or commas.str.contains(",.*,").any():
        return "."
    if decimal_comma or points.str.contains(r"\..*\.").any():
        return ","
    return "." if commas.is_empty() or len(points) else None
