"""A job that logs to a tracker runs as a dry run, and sends it nothing."""

import importlib.util
import textwrap

import pytest

_ONLY_THIS_MACHINE = """
import os, sys
def check(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError(f"the test must not look up {arguments[0]}")
sys.addaudithook(check)
url = sys.argv[1]
"""
_TRACKERS = {
    "wandb": """
        os.environ["WANDB_MODE"] = "online"
        import wandb
        wandb.login(key="k" * 40, host=url)
        with wandb.init(project="p", mode="online", settings=wandb.Settings(mode="online", base_url=url)) as run:
            wandb.log({"loss": 1.0})
    """,
    "mlflow": """
        import mlflow
        mlflow.set_tracking_uri(url)
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("e", artifact_location=f"{url}/artifacts"))
        with mlflow.start_run() as run:
            mlflow.log_metric("loss", 1.0)
            mlflow.log_artifact("log.csv")
            mlflow.register_model(f"runs:/{run.info.run_id}/model", "m")
        mlflow.MlflowClient(url).create_registered_model("n")
        assert mlflow.MlflowClient(url).get_run(run.info.run_id).data.metrics == {"loss": 1.0}
    """,
    "mlflow.tracking": """
        import mlflow
        with mlflow.start_run():
            mlflow.log_metric("loss", 1.0)
    """,
    "comet_ml": """
        import comet_ml
        comet_ml.Experiment(api_key="k", disabled=False).log_metric("loss", 1.0)
        comet_ml.start(api_key="k", online=True).log_metric("loss", 1.0)
    """,
    "huggingface_hub": """
        import huggingface_hub as hub
        name = hub.create_repo("me/model", token="t").repo_id
        assert hub.upload_folder(repo_id=name, folder_path="best", token="t").commit_url
        hub.HfApi(url).upload_file(repo_id=name, path_or_fileobj=b"1", path_in_repo="a", run_as_future=True).result()
        hub.delete_repo(hub.create_repo("model").repo_id)
        hub.restart_space(name)
        hub.HfApi(url).comment_discussion(name, 1, "text")
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--allow-network"]], ids=["offline", "with network"])
@pytest.mark.parametrize("name", _TRACKERS)
def test_a_tracker_sends_nothing(workspace, server, name, options):
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        pytest.skip(f"{name} is not installed")
    addresses = "HF_ENDPOINT WANDB_BASE_URL COMET_URL_OVERRIDE http_proxy https_proxy HTTP_PROXY HTTPS_PROXY"
    workspace.environment |= dict.fromkeys(addresses.split(), server.url)
    workspace.environment |= {"WANDB_ERROR_REPORTING": "false", "COMET_ERROR_TRACKING_ENABLE": "0"}
    if name == "mlflow.tracking":
        workspace.environment |= {"MLFLOW_TRACKING_URI": server.url, "MLFLOW_RUN_ID": "0" * 32}
    workspace.environment |= {"no_proxy": "", "NO_PROXY": ""}
    workspace.run(_ONLY_THIS_MACHINE + textwrap.dedent(_TRACKERS[name]), server.url, options=options)
    assert server.requests == []
    workspace.assert_untouched()
