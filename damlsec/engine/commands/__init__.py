"""Running a whole command: on symbols to get its summary, or on constants to replay a scenario."""
