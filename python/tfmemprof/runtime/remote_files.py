"""Refuses a dry run's writes to TensorFlow's remote file systems, which no overlay covers. Reading goes on."""

from __future__ import annotations

import os
import sys

from tfmemprof.runtime.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LOCAL_SCHEMES = {"file", "ram"}

# For each module of `tensorflow.python`, its functions that write, with the position and name of each path.
# An op comes in two spellings, of which the second is for `tf.raw_ops`.
_WRITERS: dict[str, dict[str, dict[int, str]]] = {
    "lib.io._pywrap_file_io": {
        "WritableFile WriteStringToFile DeleteFile": {0: "filename"},
        "CreateDir RecursivelyCreateDir DeleteRecursively": {0: "dirname"},
        "CopyFile": {1: "target"},
        "RenameFile": {0: "src", 1: "target"},
    },
    "lib.io.tf_record": {"TFRecordWriter.__init__": {1: "path"}},
    "summary.writer.event_file_writer": {"EventFileWriter.__init__": {1: "logdir"}},
    "profiler.profiler_v2": {"start": {0: "logdir"}},
    # These compute the ops' paths in a graph, where we could not read them.
    "checkpoint.functional_saver": {"MultiDeviceSaver.save": {1: "file_prefix"}},
    "training.saver": {"Saver.save": {2: "save_path"}},
    "ops.gen_io_ops": {
        "write_file WriteFile save Save save_slices SaveSlices": {0: "filename"},
        "save_v2 SaveV2": {0: "prefix"},
        "merge_v2_checkpoints MergeV2Checkpoints": {1: "destination_prefix"},
    },
    "ops.gen_summary_ops": {"create_summary_file_writer CreateSummaryFileWriter": {1: "logdir"}},
    "ops.gen_dataset_ops": {"cache_dataset CacheDataset cache_dataset_v2 CacheDatasetV2": {1: "filename"}},
    "ops.gen_experimental_dataset_ops": {
        "save_dataset SaveDataset save_dataset_v2 SaveDatasetV2": {1: "path"},
        "snapshot_dataset SnapshotDataset snapshot_dataset_v2 SnapshotDatasetV2": {1: "path"},
        "dataset_to_tf_record DatasetToTFRecord": {1: "filename"},
    },
}


def _text_of(path: Any) -> str:
    """Empty for a path that a graph computes."""
    tensors = sys.modules.get("tensorflow.python.framework.tensor_util")
    if tensors and tensors.is_tf_type(path):
        path = tensors.constant_value(path)
        path = path.item() if getattr(path, "size", 0) == 1 else path
    return os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else ""


def _refusing(paths: dict[int, str]) -> Callable[[Any], Callable[..., Any]]:
    def make(original: Any) -> Callable[..., Any]:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            for position, name in paths.items():
                path = _text_of(args[position] if position < len(args) else kwargs.get(name))
                scheme, has_scheme, _ = path.partition("://")
                if has_scheme and "/" not in scheme and scheme not in _LOCAL_SCHEMES:
                    raise PermissionError(
                        f"tfmemprof: a dry run must not write to {path}, as its values mean nothing. "
                        "Give the job a local path, where nothing will stay, or pass --allow-writes"
                    )
            return original(*args, **kwargs)

        return guarded

    return make


def _guard(module: Any) -> None:
    from tfmemprof.runtime.wrapping import replace

    for names, paths in _WRITERS[module.__name__.removeprefix("tensorflow.python.")].items():
        for class_name, _, name in (dotted.rpartition(".") for dotted in names.split()):
            owner = getattr(module, class_name, None) if class_name else module
            if owner is not None and hasattr(owner, name):
                replace(owner, name, _refusing(paths))


def refuse_writes() -> None:
    """Before TensorFlow is imported, since its modules copy each other's functions."""
    for module in _WRITERS:
        when_imported(f"tensorflow.python.{module}", _guard)
