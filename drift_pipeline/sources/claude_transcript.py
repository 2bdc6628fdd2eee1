"""Claude Code's transcripts: the prompts in them, each with the agent turn that it answers.

Nearly all of a transcript is tool output. Such lines are never parsed: a few byte searches
give their place in the chain of messages. The agent's lines are parsed only when a prompt
turns out to answer them.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile

from drift_pipeline.sources import limits
from drift_pipeline.sources.claude_messages import Typed, describe_call, find_typed, visible_text
from drift_pipeline.sources.fields import Json, as_name, as_object, as_text
from drift_pipeline.sources.reader import SUB_AGENT, Sighting, Skip
from drift_pipeline.sources.reading import Reading, parse_json
from drift_pipeline.sources.times import parse_time

_UUID = re.compile(rb'"uuid": ?"([^"]+)"')
_PARENT = re.compile(rb'"parentUuid": ?(?:"([^"]+)"|null)')
# Inside a JSON string every quote is escaped, so quoted text cannot pass for these.
_KIND = re.compile(rb'"type": ?"(assistant|tool_result|tool_use|thinking|progress)"')
_AGENT = re.compile(rb'"role": ?"assistant"')
_KIND_WITHIN_BYTES = 1000
_REJECTED = b"want to proceed with this tool use"
_LINE_ENDS = (b"}\n", b"}\r\n", b"}")
_LONGEST_ANSWER_BYTES = 20_000
_RECENT_LINES = 64
_HELD_BYTES = 64 * limits.MIB


def _parse_quietly(line: bytes) -> Json:
    try:
        return as_object(parse_json(line))
    except ValueError:
        return {}


def _encode(value: object) -> bytes:
    return as_text(value).encode(errors="replace")


class _Chain:
    """The messages so far. Rewinds make them a tree, so a turn is found through its parents."""

    def __init__(self, last_prompt: bytes = b"") -> None:
        self.parents: dict[bytes, bytes] = {}
        self.prompts = {last_prompt} - {b""}
        self._spoken: dict[bytes, bytes] = {}  # The agent's lines that may have text.
        self._held_bytes = 0
        self._since_prompt: deque[bytes] = deque(maxlen=_RECENT_LINES)
        self._recent: deque[bytes] = deque(maxlen=_RECENT_LINES)

    def add_other(self, line: bytes, at: int) -> bytes:
        """Link a line whose own uuid starts at `at`, and return that uuid."""
        if at < 0 or not (found := _UUID.match(line, at)):
            return b""
        parent = _PARENT.search(line)
        self.parents[found[1]] = (parent and parent[1]) or b""
        return found[1]

    def add_agent(self, line: bytes) -> None:
        # From the end, since a tool's input may have a uuid of its own.
        uuid = self.add_other(line, line.rfind(b'"uuid"'))
        self._recent.append(line)
        if b'"text"' not in line and b'"tool_use"' in line:
            return
        self._since_prompt.append(line)
        if uuid:
            self._held_bytes += len(line) - len(self._spoken.get(uuid, b""))
            self._spoken[uuid] = line
            while self._held_bytes > _HELD_BYTES:
                self._held_bytes -= len(self._spoken.pop(next(iter(self._spoken))))

    def add_parsed(self, record: Json, line: bytes, is_prompt: bool) -> None:
        if record.get("type") == "assistant":
            self.add_agent(line)
        if uuid := _encode(record.get("uuid")):
            # A compaction starts a new chain, and names the end of the old one.
            self.parents[uuid] = _encode(
                record.get("parentUuid") or record.get("logicalParentUuid")
            )
        if is_prompt:
            self.prompts.add(uuid)
            self._since_prompt.clear()

    def trace(self, record: Json) -> list[bytes] | None:
        """List the agent's lines back to the previous prompt; None if the chain is broken."""
        uuid, lines = _encode(record.get("parentUuid")), []
        for _ in range(len(self.parents) + 1):  # Bounded, since a damaged file may hold a cycle.
            if uuid and uuid in self.prompts:
                return lines
            if uuid not in self.parents:
                return None
            if uuid in self._spoken:
                lines.append(self._spoken[uuid])
            uuid = self.parents[uuid]
        return None

    def answered_by(self, record: Json) -> str:
        traced = self.trace(record)
        return _join_latest(reversed(self._since_prompt) if traced is None else traced)

    def find_call(self, call_id: str) -> str:
        holding = (line for line in reversed(self._recent) if _encode(call_id) in line)
        return next(filter(None, (describe_call(_parse_quietly(x), call_id) for x in holding)), "")


def _join_latest(latest_first: Iterable[bytes]) -> str:
    texts, size = [], 0
    for line in latest_first:
        if text := visible_text(_parse_quietly(line)):
            texts.append(text)
            size += len(text)
            if size > limits.AGENT_TURN_CHARACTERS:
                break
    return "\n".join(reversed(texts))


def _link_unparsed(chain: _Chain, line: bytes) -> bool:
    """Link a line that plainly holds nothing typed, and tell whether it was one."""
    if not line.endswith(_LINE_ENDS):
        return False
    found = _KIND.search(line, 0, _KIND_WITHIN_BYTES)
    kind = found[1] if found else b""
    if kind == b"progress":
        chain.add_other(line, line.rfind(b'"uuid"'))
    elif kind == b"tool_result":
        at = line.find(b'"uuid"')
        # What follows the uuid is a second copy of the result, if the message came first.
        end = at if found and at > found.end() else len(line)
        if line.find(_REJECTED, 0, end) >= 0 or line.find(b'"text"', 0, end) >= 0:
            return False
        if len(line) < _LONGEST_ANSWER_BYTES and b'"answers"' in line:
            return False
        chain.add_other(line, at)
    elif kind or _AGENT.search(line, 0, _KIND_WITHIN_BYTES):
        chain.add_agent(line)
    else:
        return False
    return True


def _replay_before(reading: Reading, number: int) -> _Chain:
    """Build the chain from the file's start after all, for a rewind to before the bookmark."""
    chain = _Chain()
    for _, line in takewhile(lambda item: item[0] < number, Reading(reading.path).lines()):
        if not _link_unparsed(chain, line):
            record = _parse_quietly(line)
            chain.add_parsed(record, line, any(isinstance(x, Typed) for x in find_typed(record)))
    return chain


def _sight(typed: Typed, record: Json, number: int, index: int, chain: _Chain) -> Sighting:
    ts = parse_time(record.get("timestamp") or as_object(record.get("attachment")).get("timestamp"))
    uuid, cwd = as_name(record.get("uuid")), as_text(record.get("cwd"))
    # A fork's copy has the original's uuid and time under a new session.
    identity = f"{uuid}\n{index}" if uuid else f"{cwd}\n{typed.text}"
    call = chain.find_call(typed.call_id) if typed.call_id else typed.question
    return Sighting(
        typed.text,
        line=number,
        ts=ts,
        key=f"transcript\n{ts}\n{identity}" if uuid or ts else "",
        session=as_name(record.get("sessionId")),
        cwd=cwd,
        assistant="\n".join(filter(None, (chain.answered_by(record), call))),
    )


def _fill_in(record: Json, reading: Reading) -> None:
    """Give a record that lacks them the session and directory of the records before it."""
    for name, default in (("sessionId", reading.path.name.partition(".json")[0]), ("cwd", "")):
        if value := as_name(record.get(name)):
            reading.state[name] = value
        else:
            record[name] = reading.state.get(name, default)


def read_transcript(reading: Reading) -> Iterator[Sighting | Skip]:
    if "subagents" in reading.path.parts[-4:-1]:
        yield Skip(SUB_AGENT)
        return
    chain, has_start = _Chain(_encode(reading.state.get("prompt"))), not reading.start.offset
    for number, line in reading.lines():
        if _link_unparsed(chain, line) or (record := reading.parse(number, line)) is None:
            continue
        found = find_typed(record, number)
        is_prompt = any(isinstance(item, Typed) for item in found)
        _fill_in(record, reading)
        if is_prompt:
            reading.state["prompt"] = as_text(record.get("uuid"))
            if not has_start and _needs_start(chain, record, found):
                chain, has_start = _replay_before(reading, number), True
        for index, item in enumerate(found):
            yield _sight(item, record, number, index, chain) if isinstance(item, Typed) else item
        chain.add_parsed(record, line, is_prompt)


def _needs_start(chain: _Chain, record: Json, found: list[Typed | Skip]) -> bool:
    calls = (item.call_id for item in found if isinstance(item, Typed) and item.call_id)
    is_rewind = bool(record.get("parentUuid")) and chain.trace(record) is None
    return is_rewind or not all(map(chain.find_call, calls))
