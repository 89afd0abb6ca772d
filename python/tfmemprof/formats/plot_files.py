"""Default names for plots, which never replace another program's file."""

import itertools
import os
from pathlib import Path

SOFTWARE = "tfmemprof"
# The PNG text chunk that holds it.
_SIGNATURE = b"tEXtSoftware\0" + SOFTWARE.encode()
_HEADER_BYTES = 400


def _is_replaceable(path: Path) -> bool:
    if not os.path.lexists(path):
        return True
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(_HEADER_BYTES)


def choose_path(default_path: Path) -> Path:
    """The first of `default_path`, NAME-1.png, NAME-2.png and so on that is unused or a plot of tfmemprof's."""
    numbered = (default_path.with_stem(f"{default_path.stem}-{number}") for number in itertools.count(1))
    return next(filter(_is_replaceable, itertools.chain([default_path], numbered)))
