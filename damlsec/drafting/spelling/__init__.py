"""Writing parts of a summary as the expressions of a spec. What is written is only a guess until it is proved."""
