"""Draws with matplotlib, onto a figure that it is given."""

from collections.abc import Mapping, Sequence
from typing import Any

from tfmemprof import _core
from tfmemprof.formats.text import printable, size_of_mb
from tfmemprof.report.timeline import Timeline

TENSORS, RESIDENT, PEAK = "#1f77b4", "#6b6b6b", "#d62728"
_MOST_BARS = 25
_MOST_MARKERS = 200
_MOST_NAMED_COLUMNS = 30


def _label(name: object) -> str:
    """Short, and never taken for a formula."""
    text = printable(str(name))
    return (text if len(text) <= 48 else f"{text[:45]}...").replace("$", r"\$")


def _finish(axes: Any, y_label: str) -> None:
    axes.set_ylabel(y_label)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.08)
    axes.grid(alpha=0.3)


def draw_timeline(figure: Any, timeline: Timeline) -> None:
    rows = figure.subplots(2, sharex=True, height_ratios=[2, 1]) if any(timeline.resident) else [figure.subplots()]
    top = rows[0]
    marker = "o" if len(timeline.times) <= _MOST_MARKERS else None
    if timeline.band:
        times, lows, highs = zip(*timeline.band, strict=True)
        label = "Range, from every allocation"
        top.fill_between(times, lows, highs, step="post", color=TENSORS, alpha=0.25, linewidth=1, label=label)
    if timeline.times:
        # With the range drawn, a line between two snapshots would claim a course that memory did not take.
        style = {"linestyle": "none", "marker": marker or "."} if timeline.band else {"marker": marker}
        top.plot(timeline.times, timeline.tensors, color=TENSORS, markersize=4, label="Samples", **style)
    if timeline.peak:
        top.plot(*timeline.peak, "v", color=PEAK, markersize=9, label=f"Peak: {size_of_mb(timeline.peak[1])}")
    top.set_title(_label(timeline.title))
    _finish(top, f"{timeline.tensors_label} (MiB)")
    if timeline.band:
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
    if len(rows) > 1:
        # Snapshots may lie far apart, and what RSS did between them is not known.
        line = "none" if timeline.names else "-"
        rows[1].plot(timeline.times, timeline.resident, color=RESIDENT, marker=".", linestyle=line)
        _finish(rows[1], "Process RSS (MiB)")
    rows[-1].set_xlabel(timeline.x_label)


def draw_comparison(figure: Any, profiles: Mapping[str, Mapping[str, Any]]) -> None:
    ranked = sorted(profiles.items(), key=lambda item: -item[1].get("peak_memory", 0.0))
    peaks = [row.get("peak_memory", 0.0) for _, row in ranked[:_MOST_BARS]]
    axes = figure.subplots()
    bars = axes.barh(range(len(peaks)), peaks, color=TENSORS, height=0.6)
    axes.set_yticks(range(len(peaks)), [_label(name) for name, _ in ranked[:_MOST_BARS]])
    axes.bar_label(bars, [size_of_mb(peak) for peak in peaks], padding=4)
    axes.set_ylim(max(len(peaks), 4) - 0.4, -0.6)
    axes.set_xlim(0, max(peaks) * 1.2 or 1)
    axes.set_xlabel("The device's peak while it ran (MiB)")
    axes.set_title(
        "Peak memory by scope" + f" (the highest {_MOST_BARS} of {len(ranked):,})" * (len(ranked) > _MOST_BARS)
    )


def draw_heatmap(figure: Any, snapshots: Sequence[Any], timeline: Timeline) -> None:
    counts = [getattr(snapshot, "num_tensors", 0) for snapshot in snapshots]
    measures = {"Tensors (MiB)": timeline.tensors, "Process RSS (MiB)": timeline.resident, "Live tensors": counts}
    rows = figure.subplots(len(measures), sharex=True)
    # Each has a scale of its own: RSS would wash out the others.
    for axes, (label, values) in zip(rows, measures.items(), strict=True):
        figure.colorbar(
            axes.imshow([values], aspect="auto", cmap="viridis", interpolation="nearest"), ax=axes, pad=0.01
        )
        axes.set_yticks([])
        axes.set_ylabel(label)
    if len(snapshots) <= _MOST_NAMED_COLUMNS:
        rows[-1].set_xticks(range(len(snapshots)), map(_label, timeline.names), rotation=45, ha="right")
    rows[-1].set_xlabel("Snapshot")
    rows[0].set_title(_label(f"{timeline.title}, by snapshot"))


def draw_distribution(figure: Any, samples: list[float]) -> None:
    axes = figure.subplots()
    axes.hist(samples, bins=min(50, max(10, round(len(samples) ** 0.5))), color=TENSORS, edgecolor="white")
    for name, value, color in (("Mean", _core.mean(samples), RESIDENT), ("Highest", max(samples), PEAK)):
        axes.axvline(value, color=color, linestyle="--", label=f"{name}: {size_of_mb(value)}")
    axes.set_xlabel("Memory (MiB)")
    axes.ticklabel_format(useOffset=False)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.set_title(f"Distribution of {len(samples):,} samples")
    _finish(axes, "Samples")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
