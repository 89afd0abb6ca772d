"""Names for new captures."""

import os
import platform
import time

from tfmemprof import _core


def _new_name(folder: str, stem: str) -> str:
    """Its last part tells apart jobs that start together, as the ranks of one training do."""
    host = f"-{platform.node()}" if folder else ""
    return os.path.join(folder, f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}{host}-{os.urandom(4).hex()}.tfmem")


def capture_path(output: str, stem: str) -> str:
    """`output` itself, or a new name if it is empty or a folder, which is then made."""
    if output and not output.endswith(("/", os.sep)) and not os.path.isdir(output):
        return output
    os.makedirs(output or ".", exist_ok=True)
    # `stem` comes from a command line, and `bash -c "TOKEN=x python train.py"` gives it the whole script.
    return _new_name(output, stem if _core.redact_command(stem) == stem else "job")
