"""What the ledger does: actions, keys, interfaces, upgrades, authority and privacy."""
