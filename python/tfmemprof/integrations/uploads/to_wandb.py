"""Weights & Biases."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfmemprof.integrations.uploads.upload import Destination, Upload

NAME = "W&B"
_INIT_TIMEOUT_SECONDS = 30
# Each argument of `wandb.init` that describes a run, with its variable.
_VARIABLES = {"name": "WANDB_NAME", "group": "WANDB_RUN_GROUP", "job_type": "WANDB_JOB_TYPE"}
# The uploading process must not replace the job's metadata, console log or requirements with its own.
_EXISTING_RUN_SETTINGS = {
    "console": "off",
    "save_code": False,
    "disable_git": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def has_open_run() -> bool:
    return getattr(sys.modules.get("wandb"), "run", None) is not None


def _log(run: Any, destination: Destination, upload: Upload) -> None:
    import wandb

    for point in upload.series:
        run.log(point)
    for name, table in upload.tables_for(destination).items():
        run.log({name: wandb.Table(columns=list(table), data=list(map(list, zip(*table.values(), strict=True))))})
    for name, chart in upload.charts.items():
        (x_name, *names), (x, *lines) = chart.keys(), chart.values()
        run.log({name: wandb.plot.line_series(x, lines, names, title="Memory", xname=x_name)})
    for name, page in upload.pages.items():
        run.log({name: wandb.Html(page, inject=False)})
    for name, path in upload.artifacts_for(destination).items():
        artifact = wandb.Artifact(f"{name}-{upload.session}", type=name)
        (artifact.add_dir if os.path.isdir(path) else artifact.add_file)(path, os.path.basename(path))
        run.log_artifact(artifact)
    run.summary.update(upload.figures | upload.labels)


def _get_new_run_arguments(destination: Destination, upload: Upload) -> dict[str, Any]:
    defaults = {"name": upload.run_name, "group": upload.group, "job_type": upload.command}
    return {
        name: destination.options.get(name) or os.environ.get(variable) or defaults[name]
        for name, variable in _VARIABLES.items()
    }


@contextlib.contextmanager
def _preserve_file(path: Path) -> Iterator[None]:
    content = path.read_bytes() if path.is_file() else None
    try:
        yield
    finally:
        if content is not None and not path.exists():
            path.write_bytes(content)


def send(destination: Destination, upload: Upload) -> None:
    """Without an open run, this is a process of its own, whose environment it may change."""
    import wandb

    if has_open_run():
        return _log(wandb.run, destination, upload)
    option = destination.options.get
    os.environ.pop("WANDB_RESUME", None)  # With "auto", a new run would reopen the job's.
    settings: dict[str, Any] = {"init_timeout": _INIT_TIMEOUT_SECONDS}
    arguments: dict[str, Any]
    if run_id := option("run_id") or os.environ.get("WANDB_RUN_ID"):
        # The job's code may have overridden these, so only flags change what describes its run.
        for variable in (*_VARIABLES.values(), "WANDB_NOTES", "WANDB_TAGS"):
            os.environ.pop(variable, None)
        # A job may inherit WANDB_RUN_ID and never create that run.
        arguments = {name: option(name) for name in _VARIABLES} | {"resume": "must" if option("run_id") else "allow"}
        settings |= _EXISTING_RUN_SETTINGS | {"x_update_finish_state": upload.exit_code is not None}
    else:
        arguments = _get_new_run_arguments(destination, upload)
    # Older clients lack some of the settings.
    settings = {key: value for key, value in settings.items() if key in wandb.Settings.model_fields}
    # `init` and `finish` delete the file by which a crashed job with resume="auto" finds its run again.
    with _preserve_file(Path(wandb.setup().settings.resume_fname)):
        run = wandb.init(
            project=option("project") or os.environ.get("WANDB_PROJECT") or upload.project,
            entity=option("entity"),
            mode=option("mode"),
            id=run_id,
            settings=wandb.Settings(**settings),
            **arguments,
        )
        try:
            _log(run, destination, upload)
        finally:
            run.finish((upload.exit_code if run_id else None) or 0)
