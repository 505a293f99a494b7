"""Sections to one HTML file that needs nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from os import PathLike
from string import Template
from typing import Any

from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from radiotread.core.arrays import Floats
from radiotread.core.files import replacing
from radiotread.reports.tables import Table

Spec = dict[str, Any]  # a trace or a layout, as plotly.js takes it

SERIES = ["#0b63b6", "#e07b00", "#1a9870", "#c8443c", "#8a63c9", "#7a6a58", "#d268a8"]
LEGEND: Spec = {"showlegend": True, "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"}}


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What lies under several views, such as a floor's plan. A page holds it once."""

    traces: list[Spec]
    layout: Spec
    note: str = ""  # follows each view's caption


@dataclass(frozen=True, eq=False)
class View:
    """One state of a chart. `choice` maps the label of each of the chart's menus to the entry that shows this."""

    traces: list[Spec]
    choice: dict[str, str] = field(default_factory=dict)
    backdrop: Backdrop | None = None
    caption: str = ""
    window: Floats | None = None  # the ranges of x and y, if not the backdrop's


@dataclass(frozen=True, eq=False)
class Section:
    """A heading over a chart, tables or both. Every text is plain, but for those in a `Spec`: see `label`."""

    title: str
    text: str = ""
    views: Sequence[View] = ()
    layout: Spec = field(default_factory=dict)
    tables: Sequence[Table] = ()


def label(text: str) -> str:
    """Plain text for a trace's name or hover text, where plotly would read tags."""
    return escape(text, quote=False)


def write_page(path: str | PathLike[str], title: str, subtitle: str, sections: Sequence[Section]) -> None:
    backdrops = list(dict.fromkeys(view.backdrop for section in sections for view in section.views))
    charts = [
        {
            "layout": section.layout,
            "views": [vars(view) | {"backdrop": backdrops.index(view.backdrop)} for view in section.views],
        }
        for section in sections
        if section.views
    ]
    assets = files(__package__) / "assets"
    html = Template((assets / "page.html").read_text("utf-8")).substitute(
        title=escape(title),
        subtitle=escape(subtitle),
        sections="\n".join(map(_section, sections)),
        # plotly's encoder escapes < and >, so no text can close the script element.
        data=to_json_plotly({"charts": charts, "backdrops": [vars(b or Backdrop([], {})) for b in backdrops]}),
        style=(assets / "page.css").read_text("utf-8"),
        script=(assets / "page.js").read_text("utf-8"),
        plotly=get_plotlyjs(),
    )
    with replacing(path) as file:
        file.write(html.encode(errors="replace"))


def _section(section: Section) -> str:
    chart = '<figure><div class="menus"></div><div class="chart"></div><figcaption></figcaption></figure>'
    tables = "".join(map(_table, section.tables))
    body = _element("h2", section.title) + _element("p", section.text) + tables + chart * bool(section.views)
    return f"<section>{body}</section>"


def _table(table: Table) -> str:
    head = "".join(f"<th>{escape(header)}</th>" for header in table.headers)
    body = f"<tbody>{_rows(table.rows)}</tbody>" + f"<tbody hidden>{_rows(table.rest)}</tbody>" * bool(table.rest)
    kind = "figures" + " prose" * table.ends_in_prose if table.headers else "facts"
    grid = f'<div class="{kind}"><table><thead><tr>{head}</tr></thead>{body}</table></div>'
    more = f'<small class="more">{escape(table.footnote)} <button>Show all</button></small>'
    return _element("h3", table.title) + grid + (more if table.rest else _element("small", table.footnote))


def _rows(rows: Sequence[Sequence[str]]) -> str:
    return "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>" if text else ""
