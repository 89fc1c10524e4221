"""Untrusted search for proofs and models."""
