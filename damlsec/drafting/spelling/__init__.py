"""From the terms of a summary back to expressions. What they say is proved afterwards."""
