"""Imports run one way, in the order of the table in docs/architecture.md."""

import re
from pathlib import Path

from tfmemprof import _core

ROOT = Path(__file__).parents[1]
ORDER = re.findall(r"^\| `((?:src|python)/[\w/]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def rank_of(path):
    folder = max((folder for folder in ORDER if f"{path}/".startswith(f"{folder}/")), key=len)
    return ORDER.index(folder)


def imports_of(file):
    text = file.read_text()
    yield from (f"src/{part}" for part in re.findall(r'^#include "(\w+)/', text, re.M))
    for module, names in re.findall(r"^\s*from tfmemprof(?:\.(\w+)[\w.]*)? import (.*)", text, re.M):
        modules = {module} if module else set(re.findall(r"\w+", names))
        yield from (f"python/tfmemprof/{name}" for name in modules - {"_core", "__version__"})


def test_the_order_is_that_of_the_design():
    core = "simulator system sandbox preload redirect redaction ledger capture probe session analysis diagnosis"
    core += " summary bindings"
    package = ["/formats", "/runtime", "/launch", "/patches", "/report", "/_api", "", "/integrations", "/cli"]
    assert [*(f"src/{name}" for name in core.split()), *(f"python/tfmemprof{name}" for name in package)] == ORDER


def test_nothing_untyped_crosses_from_the_core():
    stub = Path(_core.__file__).with_name("_core.pyi").read_text()
    assert "def summarize(path: str) -> Summary" in stub
    assert re.findall(r".*(?:\bAny\b|-> (?:dict|list|tuple|object):).*", stub) == []


def test_each_folder_imports_only_from_those_above_it():
    files = [*ROOT.glob("src/**/*.h"), *ROOT.glob("src/**/*.cpp"), *ROOT.glob("python/tfmemprof/**/*.py")]
    assert len(files) > 200
    # These two are the ways in, and name everything.
    files = [file for file in files if file.parent.name != "tfmemprof" or not file.name.startswith("__")]
    upward = [
        (str(file.relative_to(ROOT)), target)
        for file in files
        for target in imports_of(file)
        if rank_of(target) > rank_of(file.relative_to(ROOT))
    ]
    assert upward == []
