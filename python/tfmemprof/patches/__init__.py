"""Turns the core's edits into changes of the user's source. Nothing here writes to a file."""

from collections.abc import Sequence
from typing import Any

from tfmemprof import _core
from tfmemprof.formats.json_data import members
from tfmemprof.patches.diff import Rewrite, unified_diff


def rewrites(sources: _core.SourceFacts, edits: Sequence[_core.EditEntry], is_rehearsed: bool) -> list[Rewrite]:
    """Empty unless the editors prove each edit's condition. An edit that may break the job needs a dry run."""
    if not edits or (not is_rehearsed and any(edit.may_break for edit in edits)):
        return []
    # LibCST takes half a second to load.
    from tfmemprof.patches import editors

    return editors.apply(sources, edits, is_rehearsed)


def patch_of(remedy: _core.RemedyEntry, sources: _core.SourceFacts) -> str | None:
    return unified_diff(rewrites(sources, remedy.edits, remedy.is_rehearsed), sources) or None


def with_patches(remedies: Sequence[_core.RemedyEntry], sources: _core.SourceFacts) -> list[dict[str, Any]]:
    """For JSON. An editor makes a patch only if it has proved the remedy's condition."""
    entries = []
    for remedy in remedies:
        patch = patch_of(remedy, sources)
        proved = {"effect": remedy.conditional_effect, "condition": None} if patch else {}
        entries.append(members(remedy) | proved | {"patch": patch})
    return entries
