"""The user's project: its config file, and where its DARs and sources are."""
