"""`python -m damlsec`."""

from damlsec.cli.main import main

main()
