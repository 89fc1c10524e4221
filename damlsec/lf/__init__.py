"""Reading DARs into one syntax tree for Daml-LF 1 and 2."""
