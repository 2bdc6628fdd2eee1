"""Codex CLI: rollouts of every generation, plain or compressed, and the prompt history."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path

from drift_pipeline.sources.conversation import AgentTurn, Repeats, is_command, is_random_id
from drift_pipeline.sources.fields import Json, as_name, as_object, as_text, has_value, text_parts
from drift_pipeline.sources.reader import (
    COMMAND,
    EMPTY,
    NOT_TYPED,
    SUB_AGENT,
    UNKNOWN_SHAPE,
    Format,
    Place,
    Sighting,
    Skip,
    Source,
    UnreadableError,
    agent_folder,
)
from drift_pipeline.sources.reading import Reading
from drift_pipeline.sources.shapes import has_only, has_record
from drift_pipeline.sources.times import parse_time
from drift_pipeline.sources.wrappers import inside, strip_elements

SCRIPTED = "sent by a script"
FORKED = "copied by a fork"

_ELEMENTS = (
    "environment_context",
    "user_instructions",
    "INSTRUCTIONS",
    "skill",
    "user_shell_command",
    "turn_aborted",
    "subagent_notification",
    "goal_context",
    "recommended_plugins",
    "user_action",
    "system-reminder",
)
_GENERATED = (
    "# AGENTS.md",
    "<codex_internal_context",
    "<hook_prompt",
    "Another language model started to solve this problem",  # A compaction's summary.
)
_IMAGE_TAG = re.compile(r"</?image( [^>\n]*)?>")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_FOLDERS = ("sessions", "archived_sessions")
_ROLLOUT_NAME = re.compile(r"rollout-(?:\d{4}-\d\d-\d\dT[\d-]{8}-)?(.+)\.jsonl(?:\.zst)?")
_MARKS = (b'"role"', b'"cwd"', b'"turn_id"', b'_message"', b'Message"', b'instructions"', b'_meta"')
# The kinds of record that each hold the conversation. The last also holds injected context.
_EVENT, _ITEM, _RESPONSE = "event", "item", "response"


@dataclass(frozen=True, slots=True)
class _Header:
    session: str = ""
    cwd: str = ""
    started: datetime | None = None
    parent: str = ""
    excuse: str = ""  # Why none of its prompts is a person's.


@dataclass(frozen=True, slots=True)
class _Message:
    channel: str
    turn: str
    found: Sighting | Skip


def _typed_part(part: str) -> str:
    text = strip_elements(part, _ELEMENTS)
    if text.startswith(_GENERATED) or _IMAGE_TAG.fullmatch(text):
        return ""
    return _REQUEST.split(text, maxsplit=1)[-1].strip()


def typed_text(parts: list[str], line: int) -> str | Skip:
    """Return what a person typed in a Codex user message, or why nothing was."""
    typed = "\n".join(filter(None, map(_typed_part, parts)))
    return typed or Skip(NOT_TYPED if any(map(str.strip, parts)) else EMPTY, line)


def _parse_header(row: Json) -> _Header | None:
    if row.get("type") == "session_meta":
        meta = as_object(row.get("payload"))
    elif "id" in row and "timestamp" in row and "type" not in row:  # The first generation's.
        meta = row
    else:
        return None
    source = meta.get("source")
    is_sub_agent = "subagent" in as_object(source) or meta.get("thread_source") == "subagent"
    is_scripted = meta.get("originator") == "codex_exec"
    return _Header(
        session=as_name(meta.get("id")),
        cwd=as_text(meta.get("cwd")),
        started=parse_time(row.get("timestamp")),
        parent=as_name(meta.get("forked_from_id")),
        excuse=SUB_AGENT if is_sub_agent else SCRIPTED if is_scripted else "",
    )


def _parse_message(row: Json) -> tuple[str, object, list[str]]:
    """Return a record's channel, who speaks in it, and its text."""
    payload = row if row.get("type") == "message" else as_object(row.get("payload"))
    kind, item = payload.get("type"), as_object(payload.get("item"))
    if row.get("type") in ("response_item", "message") and kind in ("message", None):
        return _RESPONSE, payload.get("role"), text_parts(payload.get("content"))
    if row.get("type") == "event_msg" and kind in ("user_message", "agent_message"):
        role = "user" if kind == "user_message" else "assistant"
        return _EVENT, role, text_parts(payload.get("message"))
    if row.get("type") == "event_msg" and item.get("type") in ("UserMessage", "AgentMessage"):
        role = "user" if item["type"] == "UserMessage" else "assistant"
        return _ITEM, role if kind == "item_completed" else None, text_parts(item.get("content"))
    return "", None, []


def _scan(reading: Reading) -> tuple[_Header, list[_Message]]:
    header, messages, turn, cwd = None, [], "", ""
    agent = {channel: AgentTurn() for channel in (_EVENT, _ITEM, _RESPONSE)}
    for line, row in reading.objects(_MARKS):
        header = header or _parse_header(row)
        payload = as_object(row.get("payload"))
        if row.get("type") == "turn_context" or payload.get("type") == "task_started":
            turn, cwd = as_name(payload.get("turn_id")), as_text(payload.get("cwd")) or cwd
        channel, role, parts = _parse_message(row)
        if role == "assistant":
            for gathered in agent.values():
                gathered.add("\n".join(parts))
        elif role == "user":
            found: str | Sighting | Skip = typed_text(parts, line)
            if isinstance(found, str):
                ts, answered = parse_time(row.get("timestamp")), agent[channel].take()
                found = Sighting(found, line, ts, cwd=cwd, assistant=answered, channel=channel)
            else:  # The first generation names its directory only in the injected context.
                cwd = cwd or inside(inside("".join(parts), "environment_context"), "cwd")
            messages.append(_Message(channel, turn, found))
    events = [message for message in messages if message.channel != _RESPONSE]
    return header or _Header(), events or messages


def _list_rollouts(root: Path) -> dict[str, Path]:
    """Map session ids to rollouts, plain ones before compressed ones."""
    folders = [root / name for name in _FOLDERS if (root / name).is_dir()]
    paths = [path for folder in folders for path in folder.rglob("rollout-*")]
    ordered = sorted(paths if folders else root.glob("rollout-*"), reverse=True)
    return {named[1]: path for path in ordered if (named := _ROLLOUT_NAME.fullmatch(path.name))}


def _parent_prompts(fork: Path, parent: str) -> list[tuple[str, str]]:
    root = next((folder.parent for folder in fork.parents if folder.name in _FOLDERS), fork.parent)
    try:
        _, messages = _scan(Reading(_list_rollouts(root)[parent]))
    except (KeyError, OSError, UnreadableError):
        return []
    return [(m.turn, m.found.text) for m in messages if isinstance(m.found, Sighting)]


def _skip_replay(messages: list[_Message], parent: list[tuple[str, str]]) -> Iterator[_Message]:
    """Skip what a fork replays under new times: the parent's turns or, without ids, its start."""
    known, in_order = set(parent), iter(parent)
    for message in messages:
        if isinstance(message.found, Skip):
            yield message
            continue
        prompt = (message.turn, message.found.text)
        continues = next(in_order, None) == prompt
        if not continues:
            in_order = iter(())
        is_copy = continues or (bool(message.turn) and prompt in known)
        yield replace(message, found=Skip(FORKED, message.found.line)) if is_copy else message


def _read_rollout(reading: Reading) -> Iterator[Sighting | Skip]:
    header, messages = _scan(reading)
    named, repeats = _ROLLOUT_NAME.fullmatch(reading.path.name), Repeats()
    session = header.session or (named[1] if named else reading.path.name)
    parent = _parent_prompts(reading.path, header.parent) if header.parent else []
    for message in _skip_replay(messages, parent):
        found = message.found
        if isinstance(found, Skip) or header.excuse:
            yield Skip(header.excuse, found.line) if header.excuse else found
            continue
        # By turn, a fork's copy is still known once the parent's file is gone.
        origin = message.turn if is_random_id(message.turn) else f"{session}\n{found.ts}"
        yield replace(
            found,
            ts=found.ts or header.started,
            approximate=found.ts is None,
            key=repeats.key(origin, found.channel, found.text),
            session=session,
            cwd=found.cwd or header.cwd,
        )


def _read_header(rollout: Path) -> _Header:
    try:
        _, first = next(Reading(rollout).objects())
    except (StopIteration, OSError, UnreadableError):
        return _Header()
    return _parse_header(first) or _Header()


def _read_history(reading: Reading) -> Iterator[Sighting | Skip]:
    rollouts = _list_rollouts(reading.path.parent)

    @cache
    def directory(session: str) -> str:
        return _read_header(rollouts[session]).cwd if session in rollouts else ""

    for line, row in reading.objects():
        text, session = as_text(row.get("text")).strip(), as_name(row.get("session_id"))
        if "text" not in row:
            yield Skip(UNKNOWN_SHAPE, line)
        elif is_command(text) or text.startswith("!"):
            yield Skip(COMMAND, line)
        elif isinstance(typed := typed_text([text], line), Skip):
            yield typed
        else:
            ts = parse_time(row.get("ts"))
            yield Sighting(typed, line, ts, session=session, cwd=directory(session))


def _detect_rollout(_path: Path, head: str) -> bool:
    if has_record(head, "type", "payload"):
        return has_value(head, "type", "session_meta|response_item|event_msg|turn_context")
    return has_record(head, "id", "timestamp", "instructions") or (
        has_record(head, "type", "role", "content") and has_value(head, "type", "input_text")
    )


def _root() -> Path:
    return agent_folder("CODEX_HOME", ".codex")


ROLLOUT = Format(
    name="codex.rollout",
    detect=_detect_rollout,
    read=_read_rollout,
    places=lambda _settings: [
        Place(_root() / folder, f"**/rollout-*.jsonl{ending}")
        for folder in _FOLDERS
        for ending in ("", ".zst")
    ],
    superseded=lambda path: path.suffix == ".zst" and path.with_suffix("").is_file(),
)

HISTORY = Format(
    name="codex.history",
    detect=lambda path, head: (
        has_only(head, "session_id", "ts", "text")
        or (path.name == "history.jsonl" and has_record(head, "session_id", "ts", "text"))
    ),
    read=_read_history,
    places=lambda _settings: [Place(_root(), "history.jsonl")],
    resumable=True,
)

SOURCE = Source(
    name="codex",
    description="One row per prompt typed to Codex: rollouts and history file.",
    formats=(ROLLOUT, HISTORY),
    agent="codex",
)
