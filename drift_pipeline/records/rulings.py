"""Written rules."""

import datetime
from dataclasses import dataclass, replace
from typing import Any, Literal

Status = Literal["enforced", "judgment", "unknown"]
# `paths`: for files matching its globs. `skill`: when invoked. `never`: only linked, or a command.
Loading = Literal["always", "paths", "skill", "never"]


@dataclass(frozen=True, slots=True)
class Ruling:
    """One written instruction. Its id is unique among the rulings loaded together."""

    id: str
    text: str
    status: Status = "judgment"
    mechanism: str | None = None
    date: datetime.date | None = None
    file: str = ""
    line: int = 0
    heading: str = ""  # The headings above it, outermost first, joined by " > ".
    active: bool = True  # A retired or superseded ruling covers nothing.
    projects: tuple[str, ...] = ()  # Empty means every project.
    agents: tuple[str, ...] = ()  # Empty means every agent.
    loading: Loading = "always"
    globs: tuple[str, ...] = ()
    guarded_agent: str = ""  # Set when the status rests on one agent's permissions or hooks.
    # Projects whose own settings differ, each with its mechanism, or "" where there is none.
    project_guards: tuple[tuple[str, str], ...] = ()

    def applied_to(self, project: str, agent: str) -> "Ruling":
        """Return the ruling with the status and mechanism that hold for this project and agent."""
        if not self.guarded_agent:
            return self
        usual = self.mechanism if self.status == "enforced" else None
        mechanism = dict(self.project_guards).get(project, usual)
        if mechanism and agent in ("", self.guarded_agent):
            return replace(self, status="enforced", mechanism=mechanism)
        return replace(self, status="judgment", mechanism=None) if usual else self

    def reaches(self, project: str, agent: str) -> bool:
        """Tell whether this agent loads the ruling in this project."""
        return (
            self.loading != "never"
            and (not self.projects or project in self.projects)
            and (not self.agents or not agent or agent in self.agents)
        )

    def to_json(self) -> dict[str, Any]:
        """Return the public JSON form."""
        return {
            "id": self.id,
            "text": self.text,
            "status": self.status,
            "mechanism": self.mechanism,
            "date": self.date.isoformat() if self.date else None,
            "file": self.file,
            "line": self.line,
            "active": self.active,
            "projects": list(self.projects),
            "agents": list(self.agents),
            "loading": self.loading,
            "globs": list(self.globs),
        }
