"""The result of `advise`, for a terminal."""

import os
import shlex

from tfmemprof import _core
from tfmemprof.formats import text
from tfmemprof.report.layout import share
from tfmemprof.report.remedies import CHANGES, format_change, format_effect, wrapped_rows
from tfmemprof.report.table import Page

_NEEDS = {"measured": "needs", "replayed": "needs about", "at least": "needs at least"}
_EFFECTS = {
    _core.Effect.NONE: "changes no result",
    _core.Effect.NUMERICS: "changes only the rounding",
    _core.Effect.TRAINING: "changes the training, as follows",
}


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _print_verdict(page: Page, advice: _core.Advice) -> None:
    batch = f"At batch {advice.batch:,} the" if advice.batch else "The"
    device = f"{'the simulated ' if advice.is_simulated else ''}{advice.target}"
    verdict = f"{batch} job {_NEEDS[advice.peak_basis]} {text.size(advice.peak_bytes)} on {device}"
    if advice.fits is not None:
        room = "" if advice.memory_bytes is None else f" in {text.size(advice.memory_bytes)}"
        verdict += f": it {'fits' if advice.fits else 'does not fit'}{room}"
    elif advice.memory_bytes is not None:
        verdict += f": it may or may not fit in {text.size(advice.memory_bytes)}"
    page.line(f"{verdict}.", "bold red" if advice.fits is False else "bold")
    if advice.step_seconds:
        page.line(f"A step takes {_seconds(advice.step_seconds)}.")
    if advice.largest_batch is not None:
        fits = "fits with a tenth to spare" if advice.is_simulated else "fits"
        result = f"the largest batch that {fits} is {advice.largest_batch:,}"
        page.line(f"With no other change, {result if advice.largest_batch else f'no batch {fits}'}.")


def _print_recipe(page: Page, recipe: _core.Recipe, patch: str, folder: str, patch_file: str | None) -> None:
    step = f", at {_seconds(recipe.step_seconds)} a step" if recipe.step_seconds else ""
    page.line(
        f"This recipe fitted, in {text.size(recipe.peak_bytes)}{step}. It {_EFFECTS[recipe.effect]}.", "bold green"
    )
    for change in recipe.changes:
        page.paragraph(change, "  ")
    if patch and patch_file:
        elsewhere = "" if folder == os.getcwd() else f" -d {shlex.quote(folder)}"
        page.line(f"To apply it: patch -p1{elsewhere} < {shlex.quote(patch_file)}")
    elif patch:
        page.gap()
        for line in patch.removesuffix("\n").split("\n"):
            page.line(line.removesuffix("\r").expandtabs(), {"+": "green", "-": "red"}.get(line[:1], "dim"))


def _has_patch(remedy: _core.RemedyEntry) -> bool:
    return remedy.is_rehearsed and bool(remedy.edits)


def _print_remedies(page: Page, advice: _core.Advice) -> None:
    header = ["Peak", "Saves", "Share", "Basis", "Step", "Changes", "Line", "Remedy"]
    rows = [
        [
            text.size(remedy.peak_bytes - remedy.saves_bytes),
            *share(remedy.saves_bytes, remedy.peak_bytes),
            remedy.basis,
            _seconds(remedy.step_seconds),
            CHANGES[remedy.conditional_effect] if _has_patch(remedy) else format_effect(remedy),
            text.end_of(remedy.place(advice.sources.directory), 30),
            remedy.change if _has_patch(remedy) else format_change(remedy),
        ]
        for remedy in advice.remedies
    ]
    if rows:
        page.table("Each remedy by itself:", header, wrapped_rows(header, rows))
    page.gap()
    for dropped in advice.dropped:
        page.paragraph(f"Dropped {dropped.kind.replace('_', ' ')}: {dropped.reason}.")


def print_advice(page: Page, advice: _core.Advice, patch: str, folder: str, patch_file: str | None) -> None:
    """The recipe's `patch` applies in `folder`."""
    _print_verdict(page, advice)
    page.gap()
    if advice.recipe:
        _print_recipe(page, advice.recipe, patch, folder, patch_file)
    elif advice.fits is False:
        page.line("No recipe that was tried makes it fit.", "bold red")
    _print_remedies(page, advice)
    for note in advice.notes:
        page.paragraph(note)
