"""Daml values whose leaves may be terms: sequences, maps, order and merging. They know no machine."""
