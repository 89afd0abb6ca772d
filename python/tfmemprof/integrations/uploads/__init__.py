"""Sends results to W&B and MLflow. Private: the commands' flags are the way in."""

import importlib.util
import json
import subprocess
import sys
from dataclasses import asdict

from tfmemprof import _core
from tfmemprof.formats.text import print_warnings
from tfmemprof.integrations.uploads import to_mlflow, to_wandb
from tfmemprof.integrations.uploads.upload import Destination, Upload

SERVICES = {"wandb": to_wandb, "mlflow": to_mlflow}
_MOST_SECONDS = 300


def is_installed(destination: Destination) -> bool:
    """Warns if it is not."""
    if importlib.util.find_spec(service := destination.service):
        return True
    print_warnings([f"nothing will go to {SERVICES[service].NAME}: run `pip install 'tfmemprof[{service}]'`"])
    return False


def _send_apart(destination: Destination, upload: Upload) -> str:
    """In a process of its own, since the clients print much and may wait for ever. Returns the failure."""
    try:
        done = subprocess.run(
            # Not with -m, which would let the folder `wandb` that the client makes stand in for it.
            [sys.executable, "-c", f"import sys; del sys.path[0]; import {__name__} as it; it.send_from_stdin()"],
            input=json.dumps([asdict(destination), asdict(upload)]),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer within {_MOST_SECONDS} s"
    return done.stdout.strip().rpartition("\n")[2] or f"status {done.returncode}" if done.returncode else ""


def _send_here(destination: Destination, upload: Upload) -> str:
    try:
        SERVICES[destination.service].send(destination, upload)
    except Exception as error:
        return " ".join(_core.redact_text(f"{type(error).__name__}: {error}").split())[:300]
    return ""


def send_from_stdin() -> None:
    destination, upload = json.load(sys.stdin)
    if failure := _send_here(Destination(**destination), Upload(**upload)):
        print(f"\n{failure}")
        sys.exit(1)


def send(destination: Destination, upload: Upload) -> None:
    """Raises nothing. A run that the program has open gets it."""
    service = SERVICES[destination.service]
    if failure := (_send_here if service.has_open_run() else _send_apart)(destination, upload):
        print_warnings([f"{service.NAME} did not get the results ({failure}); those on this machine are whole"])
    else:
        print(f"Logged to {service.NAME}.", file=sys.stderr)
