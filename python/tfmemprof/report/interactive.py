"""Draws a timeline with plotly."""

import html
from typing import Any

from plotly import graph_objects
from plotly.subplots import make_subplots

from tfmemprof.formats.text import size_of_mb
from tfmemprof.report.plots import PEAK, RESIDENT, TENSORS
from tfmemprof.report.timeline import Timeline


def timeline_figure(timeline: Timeline) -> Any:
    has_resident = any(timeline.resident)
    figure = make_subplots(rows=1 + has_resident, shared_xaxes=True, row_heights=[2, 1][: 1 + has_resident])

    def add(name: str, x: Any, y: Any, row: int = 1, **style: Any) -> None:
        figure.add_trace(graph_objects.Scatter(name=name, x=list(x), y=list(y), **style), row=row, col=1)

    if timeline.band:
        times, lows, highs = zip(*timeline.band, strict=True)
        edge: dict[str, Any] = {"mode": "lines", "line": {"shape": "hv", "width": 0.5, "color": TENSORS}}
        add("Lowest", times, lows, showlegend=False, **edge)
        add("Range, from every allocation", times, highs, fill="tonexty", fillcolor="rgba(31,119,180,0.25)", **edge)
    # Plotly reads tags in its labels.
    names = [html.escape(name) for name in timeline.names] or None
    mode = "markers" if timeline.band else "lines+markers"
    add(timeline.tensors_label, timeline.times, timeline.tensors, hovertext=names, mode=mode, marker_color=TENSORS)
    if timeline.peak:
        marker = {"color": PEAK, "symbol": "triangle-down", "size": 12}
        add(
            f"Peak: {size_of_mb(timeline.peak[1])}", timeline.peak[:1], timeline.peak[1:], mode="markers", marker=marker
        )
    figure.update_yaxes(title=f"{timeline.tensors_label} (MiB)", rangemode="tozero", row=1)
    if has_resident:
        add("Process RSS", timeline.times, timeline.resident, row=2, hovertext=names, line_color=RESIDENT)
        figure.update_yaxes(title="Process RSS (MiB)", rangemode="tozero", row=2)
    figure.update_xaxes(title=timeline.x_label, row=1 + has_resident)
    return figure.update_layout(title=html.escape(timeline.title), template="plotly_white")
