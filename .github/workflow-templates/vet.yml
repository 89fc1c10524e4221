# For an operator: upload the DARs in incoming/ only if each one's certificate meets policy.spec.
# That has the lines that you grant, or else your rules and `any policy`.
# Replace OWNER with the account that hosts DamlSec.
name: Vet and upload
on: workflow_dispatch
permissions:
  contents: read
jobs:
  vet:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: install
        run: pipx install "git+https://github.com/OWNER/damlsec@v0.2.0"
      - id: check
        run: damlsec check incoming/*.dar --spec policy.spec
      - id: upload
        env:
          LEDGER_URL: ${{ vars.LEDGER_URL }}
          LEDGER_TOKEN: ${{ secrets.LEDGER_TOKEN }}
        run: |
          for dar in incoming/*.dar; do
            curl --fail --silent --show-error --oauth2-bearer "$LEDGER_TOKEN" \
              --header "Content-Type: application/octet-stream" --data-binary "@$dar" "$LEDGER_URL/v2/packages"
          done
