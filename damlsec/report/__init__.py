"""What the commands report, and its text, JSON, HTML and SARIF forms."""
