"""Finding the hints that a proof about loops needs."""
