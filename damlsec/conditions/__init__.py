"""From summaries and a policy to the conditions that need proofs."""
