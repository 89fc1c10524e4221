"""Guessing a policy. A wrong guess loses a proof, and cannot make one."""
