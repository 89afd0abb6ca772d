"""Downloads in a dry run: copies out each one that Keras or the Hugging Face Hub completes, or names the flag.

A cache directory may also hold the job's own invalid files, so only what a download function returns is copied.
"""

from __future__ import annotations

import os
import time

from tfmemprof.runtime.imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

# The clock of file times.
_CLOCK_REALTIME_COARSE = 5


def _list_keras_files(result: str, start_ns: int) -> Iterator[str]:
    """An archive lies beside what was extracted from it."""
    for entry in os.scandir(os.path.dirname(result)):
        if entry.stat(follow_symlinks=False).st_ctime_ns >= start_ns:
            yield entry.path


def _list_hub_files(result: str, start_ns: int) -> Iterator[str]:
    """A snapshot's link, the blob behind it, and the repository's references."""
    repository, is_in_cache, _ = result.partition("/snapshots/")
    if not is_in_cache or os.lstat(result).st_ctime_ns < start_ns:
        return
    yield f"{repository}/refs"
    yield result
    while os.path.islink(result):
        yield (result := os.path.normpath(os.path.join(os.path.dirname(result), os.readlink(result))))


def _copy_download(paths: Iterator[str], downloads_directory: str) -> None:
    import shutil

    staging_directory = f"{downloads_directory}/{os.urandom(8).hex()}"
    os.mkdir(staging_directory)
    for path in filter(os.path.lexists, paths):
        os.makedirs(parent := staging_directory + os.path.realpath(os.path.dirname(path)), exist_ok=True)
        if os.path.isdir(path):
            shutil.copytree(path, f"{parent}/{os.path.basename(path)}", symlinks=True)
        else:
            shutil.copy2(path, parent, follow_symlinks=False)
    os.rename(staging_directory, f"{staging_directory}.complete")


def _copy_results(
    module_name: str, function_name: str, list_files: Callable[[str, int], Iterator[str]], downloads_directory: str
) -> None:
    def wrap(original: Callable[..., Any]) -> Callable[..., Any]:
        def download(*args: Any, **kwargs: Any) -> Any:
            from tfmemprof.runtime.wrapping import harmless

            start_ns = time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
            result = original(*args, **kwargs)
            if isinstance(result, str):
                harmless(_copy_download)(list_files(os.path.abspath(result), start_ns), downloads_directory)
            return result

        return download

    def install(module: Any) -> None:
        from tfmemprof.runtime.wrapping import replace

        if hasattr(module, function_name):
            replace(module, function_name, wrap)

    when_imported(module_name, install)


def _name_flag_in_hub_errors(errors: Any) -> None:
    """The Hub is in offline mode, so it makes no connection that could be reported as blocked."""

    def describe(error: Exception) -> str:
        return f"{BaseException.__str__(error)} (This is a dry run of tfmemprof: pass --allow-network to download.)"

    errors.OfflineModeIsEnabled.__str__ = errors.LocalEntryNotFoundError.__str__ = describe


def install_hooks(downloads_directory: str | None) -> None:
    """`downloads_directory` is None if the job has no network."""
    if downloads_directory is None:
        when_imported("huggingface_hub.errors", _name_flag_in_hub_errors)
        return
    for module_name in ("keras.src.utils.file_utils", "keras.src.utils.data_utils", "tf_keras.src.utils.data_utils"):
        _copy_results(module_name, "get_file", _list_keras_files, downloads_directory)
    _copy_results("huggingface_hub.file_download", "hf_hub_download", _list_hub_files, downloads_directory)
