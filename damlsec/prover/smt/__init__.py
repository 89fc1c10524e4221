"""A pure Python prover for integer arithmetic with uninterpreted functions."""
