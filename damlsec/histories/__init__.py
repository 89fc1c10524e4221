"""Leading up to a counterexample from an empty ledger: search backwards, and replay forwards."""
