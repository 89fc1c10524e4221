name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: .ci/run
      - id: build
        run: pipx run build
      - id: install
        run: pipx install dist/*.whl
      - id: try
        run: |
          [ "$(damlsec --version)" = "damlsec, version ${GITHUB_REF_NAME#v}" ]
          damlsec certify examples/bank/fixed.dar -o "$RUNNER_TEMP/fixed.dcert"
          damlsec check examples/bank/fixed.dar "$RUNNER_TEMP/fixed.dcert" --spec examples/bank/policy.spec
      - id: publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --notes-file CHANGELOG.md
