"""Tables as Markdown, and plots."""

import json
import re
import shutil
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from rose_ros.bench.corpus import BYTES, Row

CURVES = {
    "figure3": "Figure 3: reconstruction error against the query's share of a clip",
    "figure4": "Figure 4: subspace and sparse autoencoder",
    "figure5": "Figure 5: k-sparse autoencoder",
    "figure6": "Figure 6: dictionary",
}
SIZE = (6.4, 4.0)  # inches


def write_report(kept: Path, folder: Path) -> Path:
    """results.md and its plots in `folder`, from whatever sections have left in `kept`."""
    tables: dict[str, list[Row]] = {path.stem: json.loads(path.read_text()) for path in kept.glob("*.json")}
    parts = ["# Results"]
    for name, title in CURVES.items():
        if name in tables:
            _plot_curves(tables[name], title).savefig(folder / f"{name}.png")
            parts += [f"## {title}", _markdown(_side_by_side(tables[name])), f"![{title}]({name}.png)"]
    if "table2" in tables:
        parts += ["## Table 2: dictionary, representatives and exhaustive search", _markdown(tables["table2"])]
    if "figure7" in tables:
        shutil.copy(kept / "figure7.png", folder)
        parts += ["## Figure 7: top three clips", _markdown(tables["figure7"]), "![Top three clips](figure7.png)"]
    if compared := tables.get("default", []) + tables.get("peers", []) + tables.get("siglip", []):
        _plot_costs(compared, tables.get("table2", [])).savefig(folder / "bytes.png")
        parts += ["## The default and its peers", _markdown(compared), "![mAP against bytes](bytes.png)"]
    path = folder / "results.md"
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return path


def _curves(rows: Sequence[Row]) -> dict[str, dict[float, float]]:
    """Rows of a method, x and y -> each method's y by x."""
    curves: dict[str, dict[float, float]] = {}
    for method, x, y in (row.values() for row in rows):
        curves.setdefault(str(method), {})[float(x)] = float(y)
    return curves


def _side_by_side(rows: Sequence[Row]) -> list[Row]:
    curves, (_, x_name, y_name) = _curves(rows), rows[0]
    xs = sorted({x for curve in curves.values() for x in curve})
    head = f"{y_name} at {x_name} ="
    return [{head: method, **{f"{x:g}": curve.get(x, "") for x in xs}} for method, curve in curves.items()]


def _markdown(rows: Sequence[Row]) -> str:
    """The first row has every column."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([_cell(row.get(head, "")) for head in rows[0]] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: str | float) -> str:
    if isinstance(value, str):  # may be a file's name
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(value.split()))
    return f"{value:.3f}" if value < 1 else f"{value:.1f}" if value < 100 else f"{value:.0f}"


def _plot_curves(rows: Sequence[Row], title: str) -> Figure:
    figure, (_, x_name, y_name) = Figure(SIZE, layout="constrained"), rows[0]
    axes = figure.add_subplot(title=title, xlabel=x_name, ylabel=y_name)
    for (method, curve), marker in zip(_curves(rows).items(), cycle("os^D")):
        axes.plot(list(curve), list(curve.values()), marker=marker, label=method)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _plot_costs(compared: Sequence[Row], paper: Sequence[Row]) -> Figure:
    figure = Figure((8, 4.4), layout="constrained")
    axes = figure.add_subplot(title="mAP against bytes", xlabel=BYTES, ylabel="mAP", xscale="log", ylim=(0, 1))
    curves: dict[str, list[Row]] = {}
    for prefix, rows in (("", compared), ("paper: ", paper)):
        for row in rows:  # what follows a comma is a size or a precision of the same method
            curves.setdefault(prefix + str(row["method"]).partition(",")[0], []).append(row)
    for (method, rows), marker in zip(curves.items(), cycle("*osD^vP")):
        sizes, scores = ([float(row[key]) for row in rows] for key in (BYTES, "mAP"))
        axes.plot(sizes, scores, marker=marker, markersize=14 if marker == "*" else 6, label=method)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.grid(alpha=0.3, which="both")
    figure.legend(loc="outside right upper")
    return figure
