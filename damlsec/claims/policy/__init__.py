"""A policy lists what a package may do. These are its lines, and the claims that a run keeps to them."""
