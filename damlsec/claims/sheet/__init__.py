"""A policy in plain words, made from the lines that were proved and never from their text."""
