"""Which function makes which edit."""

from collections.abc import Callable, Sequence

import libcst as cst

from tfmemprof._core import EditEntry, EditKind, SourceFacts
from tfmemprof.patches import batch, computation, leaks, optimizer, pipeline, recompute, release
from tfmemprof.patches.diff import Rewrite
from tfmemprof.patches.project import Project
from tfmemprof.patches.syntax import NotAsExpected

EDITORS: dict[EditKind, Callable[[Project, EditEntry], None]] = {
    EditKind.BUFFER_SIZE: pipeline.set_buffer_size,
    EditKind.SHUFFLE_FIRST: pipeline.shuffle_first,
    EditKind.RELEASE: release.release,
    EditKind.BATCH: batch.set_batch,
    EditKind.BATCH_VARIABLE: batch.set_batch_variable,
    EditKind.ACCUMULATE: optimizer.accumulate,
    EditKind.PLAIN_SGD: optimizer.use_plain_sgd,
    EditKind.PRECISION: computation.set_precision,
    EditKind.XLA: computation.set_xla,
    EditKind.RECOMPUTE_CLASS: recompute.recompute_class,
    EditKind.COPY_VIEW: leaks.copy_view,
    EditKind.DROP_TRACEBACK: leaks.drop_traceback,
    EditKind.BOUND_CACHE: leaks.bound_cache,
    EditKind.CLOSE_FIGURE: leaks.close_figure,
    EditKind.COLLECT: leaks.collect,
}


def apply(sources: SourceFacts, edits: Sequence[EditEntry], is_rehearsed: bool) -> list[Rewrite]:
    """All of the edits, or none."""
    project = Project(sources, is_rehearsed)
    try:
        for edit in edits:
            EDITORS[edit.kind](project, edit)
        batch.expect_consistent_batch(project, edits)
        return project.rewrites()
    # The last three: the user's code is beyond LibCST, or the changed code would be no Python.
    except (NotAsExpected, cst.ParserSyntaxError, RecursionError, SyntaxError, ValueError):
        return []
