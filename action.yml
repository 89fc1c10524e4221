name: DamlSec
description: Analyse and certify Daml packages, upload the findings as SARIF, and attach the certificates.
inputs:
  dars:
    description: DARs or folders, one a line. By default, those of the Daml project at the top of the repository.
    default: ""
  arguments:
    description: More options, one word a line, such as --spec=policy.spec. Each goes to analyze, certify or both, whichever take it.
    default: ""
  baseline:
    description: An earlier report of `damlsec analyze --claims --format json`. Only what is new fails the job.
    default: ""
  fail-on:
    description: The least severity of finding that fails the job (note, warning, error or never). By default, that of damlsec.yaml, or else warning.
    default: ""
  upload-sarif:
    description: Send the findings to code scanning, which needs the permission `security-events`.
    default: "true"
  artifact:
    description: The name of the artifact that holds the certificates and the report.
    default: damlsec
outputs:
  folder:
    description: The folder with the certificates, findings.sarif and report.html.
    value: ${{ steps.run.outputs.folder }}
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: "3.12"
    - id: install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/damlsec-venv"
        "$RUNNER_TEMP/damlsec-venv/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[solvers]"
        echo "$RUNNER_TEMP/damlsec-venv/bin" >> "$GITHUB_PATH"
    - id: run
      shell: bash
      env:
        DARS: ${{ inputs.dars }}
        ARGUMENTS: ${{ inputs.arguments }}
        BASELINE: ${{ inputs.baseline }}
        FAIL_ON: ${{ inputs.fail-on }}
      run: |
        words=()
        while read -r word; do
          if [ -n "$word" ]; then words+=("$word"); fi
        done < <(printf '%s\n' "$DARS" "$ARGUMENTS" "${BASELINE:+--baseline=$BASELINE}" "${FAIL_ON:+--fail-on=$FAIL_ON}" | tr -d '\r')
        folder=$(mktemp -d "$RUNNER_TEMP/damlsec.XXXXXX")
        analyzed=0 certified=0
        damlsec action analyze "${words[@]}" --format sarif --report "$folder/findings.sarif" || analyzed=$?
        damlsec action certify "${words[@]}" -o "$folder" --format html --report "$folder/report.html" || certified=$?
        printf '%s\n' "folder=$folder" "analyzed=$analyzed" "certified=$certified" >> "$GITHUB_OUTPUT"
    - if: inputs.upload-sarif == 'true' && contains(fromJSON('["0", "1", "3"]'), steps.run.outputs.analyzed)
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.run.outputs.folder }}/findings.sarif
        category: ${{ inputs.artifact }}
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.folder }}
    - id: judge
      shell: bash
      env:
        ANALYZED: ${{ steps.run.outputs.analyzed }}
        CERTIFIED: ${{ steps.run.outputs.certified }}
      run: |
        echo "analyze exited $ANALYZED, and certify exited $CERTIFIED"
        [ "$ANALYZED" = 0 ] && [ "$CERTIFIED" = 0 ]
