"""cvc5 and z3, in a child process. Nothing that they say is believed unchecked in a certificate."""
