"""Whether a job fits its simulated cards, for a terminal."""

from tfmemprof._core import SimulationSummary
from tfmemprof.report.table import Page


def print_simulation(page: Page, simulation: SimulationSummary, most_doubts: int) -> None:
    colour = "red" if simulation.fits is False else "green" if simulation.fits else "yellow"
    page.line(simulation.verdict, f"bold {colour}")
    doubts = simulation.doubts
    page.paragraph(" ".join(simulation.grounds), "  ")
    for doubt in doubts[:most_doubts]:
        page.paragraph(f"Uncertainty: {doubt}", "  ")
    if len(doubts) > most_doubts:
        page.line(f"  ({len(doubts) - most_doubts:,} more uncertainties)")
