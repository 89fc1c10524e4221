"""The compiler from Daml-LF to closures."""
