"""Turns experiment trackers and uploads off in a dry run, so that the job runs on without their servers.

Environment variables do that wherever they can. A wrapper exists only where the program's own arguments override them.
"""

from __future__ import annotations

from tfmemprof.runtime.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

# These also reach a Python that is not ours, and the trackers' commands.
_ENVIRONMENT = {
    "WANDB_MODE": "disabled",
    "COMET_AUTO_LOG_DISABLE": "1",
    "NEPTUNE_MODE": "debug",
    "CLEARML_OFFLINE_MODE": "1",
    "MLFLOW_ALLOW_FILE_STORE": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}

# The methods of a client that only read. Any other is skipped, so a new one that changes something is too.
_READING_PREFIXES = (
    "get_",
    "list_",
    "search_",
    "fetch_",
    "inspect_",
    "parse_",
    "read_",
    "resolve_",
    "verify_",
    "load_",
)
_READING_SUFFIXES = ("_info", "_exists", "_download", "whoami", "auth_check", "run_as_future")


def build_environment(environment: Mapping[str, str], scratch_directory: str) -> dict[str, str]:
    result = {**environment, **_ENVIRONMENT}
    if not _is_local(uri := environment.get("MLFLOW_TRACKING_URI", "")):
        result["MLFLOW_TRACKING_URI"] = f"file://{scratch_directory}/mlruns"
        result.setdefault("MLFLOW_REGISTRY_URI", uri)
        # They name entries of the server.
        result.pop("MLFLOW_RUN_ID", None)
        result.pop("MLFLOW_EXPERIMENT_ID", None)
    return result


def _replace(owner: Any, name: str, make: Callable[[Any], Callable[..., Any]]) -> None:
    from tfmemprof.runtime.wrapping import replace

    if callable(getattr(owner, name, None)):
        replace(owner, name, make)


def _force(owner: Any, name: str, **forced: Any) -> None:
    _replace(owner, name, lambda original: lambda *args, **kwargs: original(*args, **(kwargs | forced)))


def _skip(owner: Any, name: str, result: Any = None) -> None:
    _replace(owner, name, lambda _: lambda *args, **kwargs: result)


def _list_writing_methods(client_class: type) -> list[str]:
    return [
        name
        for name in dir(client_class)
        if not name.startswith(("_", "download_", *_READING_PREFIXES))
        and not name.endswith(_READING_SUFFIXES)
        and callable(getattr(client_class, name))
    ]


def _turn_off_wandb(wandb: Any) -> None:
    def refuse(*_args: Any, **_kwargs: Any) -> None:
        raise PermissionError(
            "tfmemprof: a dry run must not take trials of a W&B sweep, as its values mean nothing. "
            "Call the training function directly, or pass --allow-writes"
        )

    _force(wandb, "init", mode="disabled")
    _skip(wandb, "login", result=True)
    for name in ("sweep", "agent"):
        _replace(wandb, name, lambda _: refuse)


def _comet(comet: Any) -> None:
    _force(comet.Experiment, "__init__", disabled=True)
    _force(comet, "start", online=False)


def _is_local(uri: Any) -> bool:
    return str(uri).startswith(("file:", "sqlite:")) or not ("://" in str(uri) or str(uri).startswith("databricks"))


def _mlflow_runs(utils: Any) -> None:
    """They go to a directory in the dry run's view, so that the program can read them back."""

    def make(original: Any) -> Callable[..., Any]:
        def get_store(store_uri: Any = None, *args: Any, **kwargs: Any) -> Any:
            import tempfile

            if _is_local(utils._resolve_tracking_uri(store_uri)):
                return original(store_uri, *args, **kwargs)
            return original(f"file://{tempfile.gettempdir()}/dry-run-mlruns")

        return get_store

    _replace(utils, "_get_store", make)


def _mlflow_artifacts(registry: Any) -> None:
    def make(original: Any) -> Callable[..., Any]:
        def get_repository(*args: Any, **kwargs: Any) -> Any:
            repository = original(*args, **kwargs)
            # Those for `runs:/` and `models:/` pass their calls on to another.
            if not type(repository).__name__.startswith(("Local", "Runs", "Models")):
                for name in _list_writing_methods(type(repository)):
                    _skip(repository, name)
            return repository

        return get_repository

    _replace(registry.ArtifactRepositoryRegistry, "get_artifact_repository", make)


def _mlflow_models(client: Any) -> None:
    """Registered models can still be loaded."""
    for name in _list_writing_methods(client.ModelRegistryClient):
        _skip(client.ModelRegistryClient, name)


def _hub(module: Any) -> None:
    def answer(name: str, api: Any, repository: str) -> Any:
        # The server would supply the user's name as the namespace.
        url = f"{api.endpoint}/{repository if '/' in str(repository) else f'dry-run/{repository}'}"
        if name == "create_repo":
            return module.RepoUrl(url, endpoint=api.endpoint)
        if name in ("create_commit", "upload_file", "upload_folder") and api.endpoint == module.HfApi().endpoint:
            return module.CommitInfo(commit_url=f"{url}/commit/none", commit_message="", commit_description="", oid="")
        return None

    def skipping(name: str) -> Callable[[Any], Callable[..., Any]]:
        def skip(api: Any, *args: Any, **kwargs: Any) -> Any:
            result = answer(name, api, kwargs.get("repo_id") or (args[0] if args else ""))
            return api.run_as_future(lambda: result) if kwargs.get("run_as_future") else result

        return lambda _: skip

    for name in _list_writing_methods(module.HfApi):
        _replace(module.HfApi, name, skipping(name))
        # The module's functions are the methods of one instance.
        if hasattr(module, name):
            setattr(module, name, getattr(module.api, name))


def _hub_by_git(module: Any) -> None:
    def push(*_args: Any, blocking: bool = True, **_kwargs: Any) -> Any:
        return "" if blocking else ("", None)

    _replace(module.Repository, "git_push", lambda _: push)


def turn_off() -> None:
    when_imported("wandb", _turn_off_wandb)
    when_imported("comet_ml", _comet)
    when_imported("mlflow.tracking._tracking_service.utils", _mlflow_runs)
    when_imported("mlflow.store.artifact.artifact_repository_registry", _mlflow_artifacts)
    when_imported("mlflow.tracking._model_registry.client", _mlflow_models)
    when_imported("mlflow.tracking._model_registry.fluent", lambda module: _skip(module, "_register_model"))
    when_imported("huggingface_hub.hf_api", _hub)
    when_imported("huggingface_hub.repository", _hub_by_git)
