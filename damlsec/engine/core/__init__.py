"""The machine: the path so far, its failures and its effects."""
