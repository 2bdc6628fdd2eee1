"""How much is read and kept. Past a limit a record or file is refused by name."""

MIB = 1 << 20

LINE_BYTES = 64 * MIB
DOCUMENT_BYTES = 256 * MIB  # A file that has to be parsed whole.
DECOMPRESSED_BYTES = 2048 * MIB
NESTING = 200
HEAD_BYTES = 64 * 1024  # What detection sees.

PROMPT_CHARACTERS = 20_000  # A longer prompt keeps its start and its end.
AGENT_TURN_CHARACTERS = 1_500  # A longer agent turn keeps its end.
