"""The search for the sequence of choices that a `can` rule needs, or for a state that has none."""
