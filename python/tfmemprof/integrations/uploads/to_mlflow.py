"""MLflow."""

import os
import sys
import time
import uuid

from tfmemprof.integrations.uploads.upload import Destination, Upload

NAME = "MLflow"


def has_open_run() -> bool:
    return "mlflow" in sys.modules and sys.modules["mlflow"].active_run() is not None


def _log(run_id: str, destination: Destination, upload: Upload) -> None:
    import mlflow

    option, now = destination.options.get, round(time.time() * 1000)
    tags = upload.labels | {
        f"{upload.project}_command": upload.command,
        f"{upload.project}_group": option("group") or upload.group,
        f"{upload.project}_job_type": option("job_type") or upload.command,
    }
    run_tags = [
        mlflow.entities.RunTag(key, str(value).lower() if isinstance(value, bool) else str(value))
        for key, value in tags.items()
        if value is not None
    ]
    points = [(0, upload.figures), *enumerate(upload.series)]
    metrics = [mlflow.entities.Metric(key, value, now, step) for step, point in points for key, value in point.items()]
    client = mlflow.MlflowClient()
    client.log_batch(run_id, metrics, tags=run_tags)
    # A folder of its own, so that a run that is resumed keeps its earlier tables.
    folder = f"{upload.project}-exports/{upload.session}/{uuid.uuid4().hex}"
    for name, table in upload.tables_for(destination).items():
        rows = {"columns": list(table), "data": list(zip(*table.values(), strict=True))}
        client.log_dict(run_id, rows, f"{folder}/{name}.json")
    for name, page in upload.pages.items():
        client.log_text(run_id, page, f"{name}.html")
    for name, path in upload.artifacts_for(destination).items():
        (client.log_artifacts if os.path.isdir(path) else client.log_artifact)(run_id, path, f"{name}-{upload.session}")


def send(destination: Destination, upload: Upload) -> None:
    import mlflow

    if has_open_run():
        return _log(mlflow.active_run().info.run_id, destination, upload)
    # By default it would try a server that is down for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
    option = destination.options.get
    if uri := option("tracking_uri"):
        mlflow.set_tracking_uri(uri)
    if run_id := option("run_id") or os.environ.get("MLFLOW_RUN_ID"):
        # Without `start_run`, which would replace the run's status and end time.
        if name := option("run_name"):
            mlflow.MlflowClient().update_run(run_id, name=name)
        return _log(run_id, destination, upload)
    has_experiment = os.environ.get("MLFLOW_EXPERIMENT_NAME") or os.environ.get("MLFLOW_EXPERIMENT_ID")
    if option("experiment") or not has_experiment:
        mlflow.set_experiment(option("experiment") or upload.project)
    with mlflow.start_run(run_name=option("run_name") or upload.run_name) as run:
        return _log(run.info.run_id, destination, upload)
