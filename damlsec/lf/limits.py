"""What a DAR may hold. Past any of these, it is refused."""

MIB = 1 << 20

ARCHIVE_BYTES = 128 * MIB
UNPACKED_BYTES = 512 * MIB
ENTRY_BYTES = 32 * MIB
ENTRIES = 50_000
NAME_LENGTH = 1000

# Levels of expressions. The engine allows as many levels of messages.
NESTING = 1000

# Levels of types or kinds. Python 3.12 cannot hash or compare a type that is much deeper.
TYPE_NESTING = 200

# Arguments, parameters, bindings or list items that a node takes over from one nested in it.
INHERITED_ITEMS = 2000

# Nodes in one type or expression, counting an interned one again at each use.
TYPE_NODES = 50_000
EXPRESSION_NODES = 1_000_000

# Bytes in one type or expression, counting each again at every level that encloses it.
NESTED_BYTES = 512 * MIB
