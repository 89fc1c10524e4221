"""Histories as Daml Script tests, in the part of Daml's syntax that is also Haskell's."""
