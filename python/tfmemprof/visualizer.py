"""`MemoryVisualizer`: plots and exports of results. Needs no TensorFlow and no display."""

import importlib.util
import logging
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tfmemprof import _core
from tfmemprof.formats import files, inputs, plot_files, snapshots
from tfmemprof.report import plots
from tfmemprof.report.timeline import timeline_of

__all__ = ["MATPLOTLIB_AVAILABLE", "PLOTLY_AVAILABLE", "MemoryVisualizer"]

MATPLOTLIB_AVAILABLE = importlib.util.find_spec("matplotlib") is not None
PLOTLY_AVAILABLE = importlib.util.find_spec("plotly") is not None

_log = logging.getLogger(__name__)
_Path = str | os.PathLike[str]
_FEWEST_FOR_HEATMAP = 10


class MemoryVisualizer:
    """A plot is shown unless it has a `save_path`. Missing data is logged, not raised."""

    def __init__(self, style: str = "default", figure_size: tuple[float, float] = (12, 8)) -> None:
        self.style = style
        self.figure_size = figure_size

    def _plot(self, save_path: _Path | None, draw: Callable[..., None], *data: Any) -> None:
        if not MATPLOTLIB_AVAILABLE:
            _log.error("Plots need matplotlib; install it with `pip install matplotlib`")
            return
        from matplotlib import figure, style

        is_known = self.style == "default" or self.style in style.available or os.path.isfile(self.style)
        if not is_known:
            _log.warning("matplotlib has no style %r, so the default is used", self.style)
        # For this plot only, and without pyplot where possible: the program's own plots stay as they are.
        with style.context(self.style if is_known else "default"):
            if save_path is None:
                from matplotlib import pyplot

                shown = pyplot.figure(figsize=self.figure_size, layout="constrained")
                draw(shown, *data)
                pyplot.show()
                if not pyplot.isinteractive():
                    pyplot.close(shown)
                return
            saved = figure.Figure(figsize=self.figure_size, layout="constrained")
            draw(saved, *data)
            Path(save_path).parent.mkdir(parents=True, exist_ok=True)
            is_png = Path(save_path).suffix.lower() == ".png"
            saved.savefig(save_path, dpi=120, metadata={"Software": plot_files.SOFTWARE} if is_png else None)

    def plot_memory_timeline(self, results: Any, interactive: bool = False, save_path: _Path | None = None) -> None:
        """Of either kind of result. An interactive one is saved as an HTML file that needs no network."""
        timeline = timeline_of(results)
        if timeline.is_empty():
            _log.warning("No memory data to plot")
        elif interactive and PLOTLY_AVAILABLE:
            from tfmemprof.report.interactive import timeline_figure

            figure = timeline_figure(timeline)
            if save_path is None:
                figure.show()
                return
            with files.replacing(save_path) as stream:
                stream.write(figure.to_html(include_plotlyjs=True))
        elif interactive:
            _log.error("Interactive plots need plotly; install it with `pip install plotly`")
        else:
            self._plot(save_path, plots.draw_timeline, timeline)

    def plot_function_comparison(
        self, function_profiles: Mapping[str, Mapping[str, Any]], save_path: _Path | None = None
    ) -> None:
        if function_profiles:
            self._plot(save_path, plots.draw_comparison, function_profiles)
        else:
            _log.warning("No function profiles to plot")

    def create_memory_heatmap(self, results: Any, save_path: _Path | None = None) -> None:
        if len(getattr(results, "snapshots", [])) >= _FEWEST_FOR_HEATMAP:
            self._plot(save_path, plots.draw_heatmap, results.snapshots, timeline_of(results))
        else:
            _log.warning("A heatmap needs %d snapshots", _FEWEST_FOR_HEATMAP)

    def plot_memory_distribution(self, memory_usage: Any, save_path: _Path | None = None) -> None:
        """A histogram of samples in MB, or of a result's."""
        if samples := inputs.series_of(memory_usage):
            self._plot(save_path, plots.draw_distribution, samples)
        else:
            _log.warning("No samples to plot")

    def create_interactive_dashboard(self, results: Any, port: int = 8050) -> None:
        """Serves the result's HTML report on loopback, until Ctrl-C. A result built by hand has only its timeline."""
        from tfmemprof.report import interactive, page, page_data, server

        if inputs.summary_of(results):
            with tempfile.TemporaryDirectory() as folder:
                results.save(capture := os.path.join(folder, "result.tfmem"))
                events = _core.CaptureEvents(capture)
                html = page.render(page_data.data_of(events, events.summary))
        elif (timeline := timeline_of(results)).is_empty():
            _log.warning("No memory data to show")
            return
        else:
            html = interactive.timeline_figure(timeline).to_html(include_plotlyjs=True)
        server.serve(html, port)

    def save_plots(self, results: Any, output_dir: _Path = "./plots/") -> None:
        """`timeline.png`, `function_comparison.png` and `heatmap.png`, as far as the result has the data.

        Where a file that tfmemprof did not write has that name, the plot gets a number, as in `timeline-1.png`.
        """
        folder = Path(output_dir)
        folder.mkdir(parents=True, exist_ok=True)
        self.plot_memory_timeline(results, save_path=plot_files.choose_path(folder / "timeline.png"))
        profiles = getattr(results, "function_profiles", {})
        self.plot_function_comparison(profiles, plot_files.choose_path(folder / "function_comparison.png"))
        self.create_memory_heatmap(results, plot_files.choose_path(folder / "heatmap.png"))

    def export_data(self, results: Any, output_path: _Path, format: str = "csv") -> None:
        write = {"csv": snapshots.write_csv, "json": snapshots.write_json_summary}.get(format.lower())
        if write is None:
            _log.error("Unsupported format %r; choose csv or json", format)
        elif hasattr(results, "snapshots") or hasattr(results, "memory_usage"):
            write(results, output_path)
        else:
            _log.warning("No snapshots to export")
