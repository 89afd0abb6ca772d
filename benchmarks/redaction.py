"""Measures the redactor: the lines that it changes in Python files, its throughput, and its time on long lines.

python benchmarks/redaction.py [--show] DIRECTORY...
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from tfmemprof import _core

# Each is repeated to fill one line. A scanner that rereads its input takes quadratic time on some of them.
_REPEATED_FRAGMENTS = (
    *("a", "key=", "key=a,", "token=[", "token: ", "--key ", "-u -u:", "a://", "a:b@", "@", "hf_", "hf_a", "eyJ"),
    *("(", "'", "\\'", "f'{", "x='a' ", "key='", "?key=", "Cookie:", "-----BEGIN ", "token=x;login(token=y);"),
)


def measure_cpu_seconds(redact: Callable[[str], str], text: str) -> float:
    start = time.process_time()
    redact(text)
    return time.process_time() - start


def measure_directory(directory: Path, show_lines: bool) -> None:
    sources = {path: path.read_text(errors="replace") for path in sorted(directory.rglob("*.py"))}
    cpu_seconds = sum(measure_cpu_seconds(_core.redact_python, source) for source in sources.values())
    line_count = changed_count = 0
    for path, source in sources.items():
        lines = source.split("\n")
        line_count += len(lines)
        for line, redacted in zip(lines, _core.redact_python(source).split("\n"), strict=True):
            changed_count += line != redacted
            if show_lines and line != redacted:
                print(f"{path.name}: {line.strip()[:110]}  ->  {redacted.strip()[:110]}")
    megabytes = sum(map(len, sources.values())) / 1e6
    print(f"{directory}: {changed_count:,} of {line_count:,} lines changed; {megabytes / cpu_seconds:.0f} MB/s")


def measure_long_lines() -> None:
    for size in (2**18, 2**20):
        seconds, fragment = max(
            (measure_cpu_seconds(redact, fragment * (size // len(fragment))), fragment)
            for fragment in _REPEATED_FRAGMENTS
            for redact in (_core.redact_text, _core.redact_python, _core.redact_command)
        )
        print(f"The slowest line of {size:,} bytes takes {seconds:.2f} CPU seconds; it repeats {fragment!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="*", type=Path, metavar="DIRECTORY")
    parser.add_argument("--show", action="store_true", help="print each changed line")
    arguments = parser.parse_args()
    for directory in arguments.directories:
        measure_directory(directory, arguments.show)
    measure_long_lines()


if __name__ == "__main__":
    main()
