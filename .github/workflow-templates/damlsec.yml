# For a Daml project: copy this to .github/workflows/, and replace OWNER with the account that hosts DamlSec.
# To hold each change to a policy, commit the output of `damlsec policy`, and list it under `specs` in damlsec.yaml.
name: DamlSec
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
  security-events: write
jobs:
  damlsec:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Install your Daml SDK here.
      - id: build
        run: if [ -f multi-package.yaml ]; then daml build --all; else daml build; fi
      - uses: OWNER/damlsec@v0.2.0
