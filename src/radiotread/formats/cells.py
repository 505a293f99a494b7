"""Numbers and texts, as people and spreadsheets write them."""

import numpy as np
import polars as pl

from radiotread.core.arrays import Floats, Texts
from radiotread.core.errors import RadiotreadError

BLANKS = ["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "nat", "\\n"]
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"


def strings(column: pl.Series) -> pl.Series:
    """A column as text. Whole numbers lose the ".0" that a frame with gaps gives them."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def as_text(value: object) -> str | None:
    if value is None or value != value:  # NaN
        return None
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair, and polars cannot


def texts(column: pl.Series) -> Texts:
    return strings(column).str.strip_chars().fill_null("").to_numpy()


def numbers(column: pl.Series, header: str, decimal_comma: bool = False) -> Floats:
    """NaN where a cell holds no number. Units, typographic signs, decimal commas and digit groups are understood."""
    if column.dtype.is_numeric():
        return (column if column.dtype.is_float() else column.cast(pl.Float64)).to_numpy()
    column = column.cast(pl.String)
    plain = column.cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count():
        return plain.to_numpy()
    column = column.str.replace_all(r"(?i)[\s'\u2019]|(dbm?|m|%|°)\s*$", "").str.replace("[\u2212\u2013]", "-")
    column = column.str.replace(r"^\((.*)\)$", "-$1").str.replace(r"^([\d.,]+)-$", "-$1")
    decimal = _decimal_mark(column.filter(column.str.contains(r"^[+-]?[\d.,]*\d([eE][+-]?\d+)?$")))
    if decimal is None and not decimal_comma:
        example = column.filter(column.str.contains(",", literal=True))[0]
        raise RadiotreadError(
            f"the comma in {example!r} in column {header!r} may mark decimals or thousands: "
            "save numbers with a decimal point and no thousands separator"
        )
    group, decimal = (",", ".") if decimal == "." else (".", ",")
    ungrouped = column.str.replace_all(group, "", literal=True)
    column = ungrouped.zip_with(column.str.contains(_GROUPED.format(group, decimal)), column)
    values: Floats = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    return np.asarray(values)


def _decimal_mark(column: pl.Series) -> str | None:
    """None if every comma could as well mark thousands."""
    commas = column.filter(column.str.contains(",", literal=True))
    if commas.is_empty():
        return "," if column.str.contains(r"\.\d{3}\.").any() else "."
    if not commas.str.contains(_GROUPED.format(",", ".")).all():
        return ","
    return "." if column.str.contains(r"\.|,.*,").any() else None
