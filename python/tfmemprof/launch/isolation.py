"""What a job is isolated from, and the error where the system cannot do that. It imports on every system."""

import enum
import os
import sys


class Isolation(enum.Enum):
    NONE = enum.auto()
    FILES = enum.auto()
    FILES_AND_NETWORK = enum.auto()


class IsolationError(Exception):
    """Its message names the flag that lets the job start."""

    @classmethod
    def for_files(cls, reason: str) -> "IsolationError":
        return cls(
            f"a dry run's results are invalid, and this system cannot keep them out of your files: {reason}. "
            "Pass --allow-writes to run without isolation, preferably in a copy of the job's directory"
        )

    @classmethod
    def for_network(cls, reason: str) -> "IsolationError":
        return cls(
            f"a dry run's results are invalid, and this system cannot keep them from your servers: {reason}. "
            "Pass --allow-network if the job publishes nothing; its files stay protected"
        )


def build_bare_command(module: str, function: str, *arguments: str) -> list[str]:
    """Calls a function of `confinement` in a Python that neither the job's environment nor its directory affects."""
    program = f"import sys; sys.path.append(sys.argv.pop(1)); from confinement.{module} import {function} as f; f()"
    return [sys.executable, "-I", "-S", "-B", "-c", program, os.path.dirname(__file__), *arguments]
