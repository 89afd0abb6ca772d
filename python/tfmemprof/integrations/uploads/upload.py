"""What goes to a tracking service, and where, in terms that both share."""

from dataclasses import dataclass, field
from typing import Any

# By column.
Table = dict[str, list[Any]]


@dataclass
class Destination:
    service: str
    options: dict[str, Any]  # Its flags, without their prefix.


@dataclass
class Upload:
    project: str
    command: str
    session: str
    group: str | None
    exit_code: int | None = None  # Of the job, if the command ran one.
    figures: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    series: list[dict[str, float]] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    charts: dict[str, Table] = field(default_factory=dict)  # Lines, against the first column.
    pages: dict[str, str] = field(default_factory=dict)  # HTML.
    artifacts: dict[str, str] = field(default_factory=dict)  # Paths, for `log_artifacts`.
    attribution: dict[str, Table] = field(default_factory=dict)  # For `log_attribution`.

    @property
    def run_name(self) -> str:
        return f"{self.command}-{self.session[:8]}"

    def tables_for(self, destination: Destination) -> dict[str, Table]:
        tables = self.tables | (self.attribution if destination.options.get("log_attribution") else {})
        return {name: table for name, table in tables.items() if any(table.values())}

    def artifacts_for(self, destination: Destination) -> dict[str, str]:
        return self.artifacts if destination.options.get("log_artifacts") else {}
