"""Adds what a dry run has downloaded to the real caches. No existing file changes."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tfmemprof import _core


def _list_caches(environment: Mapping[str, str]) -> list[Path]:
    home = environment.get("HOME") or os.path.expanduser("~")
    keras = environment.get("KERAS_HOME") or f"{home}/.keras"
    hugging_face = environment.get("HF_HOME") or f"{environment.get('XDG_CACHE_HOME') or home + '/.cache'}/huggingface"
    hub = environment.get("HF_HUB_CACHE") or environment.get("HUGGINGFACE_HUB_CACHE") or f"{hugging_face}/hub"
    return [Path(path).resolve() for path in (f"{keras}/datasets", f"{keras}/models", hub)]


def _add_missing_entries(source: Path, destination: Path) -> None:
    """Each entry appears whole or not at all, since a library would take a partial one for a download."""
    destination.mkdir(parents=True, exist_ok=True)
    for entry in source.iterdir():
        target = destination / entry.name
        if not os.path.lexists(target):
            with tempfile.TemporaryDirectory(prefix=".tfmemprof-", dir=destination) as staging_directory:
                os.rename(shutil.move(entry, f"{staging_directory}/entry"), target)
        elif entry.is_dir() and not entry.is_symlink() and target.is_dir():
            _add_missing_entries(entry, target)


def add_downloads(downloads_directory: str, environment: Mapping[str, str]) -> None:
    """`runtime/downloads.py` has put each completed download there, under its absolute path."""
    try:
        for download in Path(downloads_directory).glob("*.complete"):
            for cache in _list_caches(environment):
                if (source := download / cache.relative_to("/")).is_dir():
                    _add_missing_entries(source, cache)
    except OSError as error:
        _core.warn(f"a download could not be added to its cache ({error!a})")
