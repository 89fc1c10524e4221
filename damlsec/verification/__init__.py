"""What is to be shown, the verdict that a record earns, and the status."""
