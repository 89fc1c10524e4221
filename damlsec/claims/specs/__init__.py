"""The language of specs: its expressions, rules and assumptions."""
