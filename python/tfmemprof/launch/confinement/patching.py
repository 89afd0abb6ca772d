"""Runs within a dry run's private view: puts patched files in place of the user's, and then becomes the job."""

import json
import os
import signal
import sys


def patch_and_start() -> None:
    with open(sys.argv[1]) as file:
        texts: dict[str, str] = json.load(file)
    for path, text in texts.items():
        mode = os.stat(path).st_mode
        os.chmod(path, mode | 0o200)
        with open(path, "wb") as source:
            source.write(bytes.fromhex(text))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
