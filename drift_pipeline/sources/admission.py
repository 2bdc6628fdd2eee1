"""The one gate between a reader and the archive: exclusion, masking, dating and forgetting."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from drift_pipeline.masking import MASK, mask_secrets
from drift_pipeline.privacy import Privacy
from drift_pipeline.quarters import Quarter
from drift_pipeline.records.prompts import Copy, to_microseconds
from drift_pipeline.sources.cleaning import (
    JUDGE_MARK,
    clean_agent_turn,
    clean_prompt,
    hash_words,
    storable,
)
from drift_pipeline.sources.projects import Project, Projects
from drift_pipeline.sources.reader import EMPTY, Sighting, Skip, Source
from drift_pipeline.store.copies import EXCLUDED
from drift_pipeline.store.forgotten import Forgotten
from drift_pipeline.store.resolving import short_hash

JUDGE_CALL = "question to the judge"

_EARLIEST_TRUE_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_CLOCK_SLACK = timedelta(days=1)  # A local time read as UTC may be this far ahead.


@dataclass(frozen=True, slots=True)
class Origin:
    """Where sightings come from."""

    source: Source
    format: str
    file: str
    modified: datetime  # Dates the prompts that have no time.


@dataclass
class Admission:
    """What one ingest knows while it turns sightings into copies."""

    privacy: Privacy
    now: datetime
    projects: Projects = field(default_factory=Projects)
    forgotten: Forgotten = field(default_factory=Forgotten)
    excluded_sessions: set[str] = field(default_factory=set)
    keeps_future_times: bool = False

    def admit(self, sighting: Sighting, origin: Origin) -> Copy | Skip:
        """Return the copy to store, whose key is empty if the sighting had none."""
        if sighting.text.lstrip().startswith(JUDGE_MARK):
            return Skip(JUDGE_CALL, sighting.line)
        cwd, session = storable(sighting.cwd), storable(sighting.session)
        project = self.projects.find(cwd) if cwd else Project()
        name = storable(sighting.project or project.name)
        if not self._allows(name, (cwd, project.root, project.repository), session):
            return Skip(EXCLUDED, sighting.line)
        text = clean_prompt(sighting.text)
        if not (words := hash_words(text)):
            return Skip(EMPTY, sighting.line)
        key = mask_secrets(sighting.key) if MASK in text else sighting.key
        ts = sighting.ts if sighting.ts and self._is_plausible(sighting.ts) else None
        return Copy(
            source=origin.source.name,
            file=origin.file,
            key=key and short_hash(key),
            channel=f"{origin.format}/{sighting.channel}",
            words=words,
            text=clean_prompt(sighting.text, self.privacy.mask) if self.privacy.mask else text,
            ts_us=to_microseconds(ts or min(origin.modified, self.now)),
            approximate=sighting.approximate or ts is None,
            given_id=storable(sighting.id),
            agent=storable(sighting.agent) or origin.source.agent,
            project=name,
            project_path=storable(project.root),
            repository=storable(project.repository),
            cwd=cwd,
            session=session,
            turn=sighting.turn,
            assistant=clean_agent_turn(sighting.assistant, self.privacy.mask),
            line=sighting.line,
            person=storable(sighting.person),
            first_seen_us=to_microseconds(self.now),
        )

    def _allows(self, name: str, paths: tuple[str, ...], session: str) -> bool:
        if not (self.privacy.include or self.privacy.exclude):
            return True
        if not name and session and short_hash(session) in self.excluded_sessions:
            return False
        is_allowed = self.privacy.allows(name, paths)
        if not is_allowed and name and session:
            self.excluded_sessions.add(short_hash(session))
        return is_allowed

    def _is_plausible(self, ts: datetime) -> bool:
        if ts <= self.now or self.keeps_future_times:
            return ts >= _EARLIEST_TRUE_TIME
        # Beyond the open quarter it would be in no report.
        return ts < min(self.now + _CLOCK_SLACK, Quarter.of(self.now).end)
