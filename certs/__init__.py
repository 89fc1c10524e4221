"""Terms, proof steps and the certificate format."""
