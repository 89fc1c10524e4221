"""A verifier for compiled Daml contracts."""
