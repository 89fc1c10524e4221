"""What a DAR may hold. Past any of these, it is refused."""

MIB = 1 << 20

ARCHIVE_BYTES = 256 * MIB
UNPACKED_BYTES = 1024 * MIB
ENTRY_BYTES = 128 * MIB
ENTRIES = 50_000
NAME_LENGTH = 1000

# Levels of expressions, types or kinds. The engine allows as many levels of messages.
NESTING = 1000

# Nodes in one type or expression, counting an interned one again at each use.
TYPE_NODES = 100_000
EXPRESSION_NODES = 5_000_000

# Bytes in one type or expression, counting each again at every level that encloses it.
NESTED_BYTES = 512 * MIB
