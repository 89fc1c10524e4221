"""The evaluator: from a choice to a summary of all its runs.

Its folders are layers. From the bottom: values, core, loops, ledger and builtins, stdlib, eval, commands.
"""
