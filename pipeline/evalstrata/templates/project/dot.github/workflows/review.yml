# Shows what a pull request does to the evaluation set, and checks that it can be trusted.
#
# Say where evalstrata comes from: set the repository variable EVALSTRATA_SOURCE to a pip
# requirement, such as "evalstrata[s3] @ git+https://example.org/evalstrata@v0.1.0", or commit a
# requirements.txt. If inputs are under DVC, give the "Fetch" step your remote's credentials.
name: Review

on:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  BASE: ${{ github.event.pull_request.base.sha }}
  DVC_NO_ANALYTICS: "1"

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Check that no published version changed
        run: |
          changed=$(git diff --name-only --no-renames --diff-filter=a "$BASE" HEAD -- \
            'data/manifests/releases/*.json' 'data/releases/*.dvc')
          if [ -n "$changed" ]; then
            echo "::error::A published version never changes. Restore the files below, and publish a new version."
            echo "$changed"
            exit 1
          fi

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install evalstrata
        env:
          EVALSTRATA_SOURCE: ${{ vars.EVALSTRATA_SOURCE }}
        run: |
          if [ -n "$EVALSTRATA_SOURCE" ]; then
            python -m pip install "$EVALSTRATA_SOURCE"
          elif [ -f requirements.txt ]; then
            python -m pip install --requirement requirements.txt
          else
            echo "::error::Set the repository variable EVALSTRATA_SOURCE, or commit a requirements.txt that names evalstrata's Git URL."
            exit 1
          fi

      - name: Show the diff
        run: evalstrata diff "$BASE" --markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Fetch the inputs that DVC holds
        run: |
          git ls-files -z -- '*.dvc' ':!data/releases' | xargs -0 --no-run-if-empty dvc pull

      - name: Check that the committed manifests match a rebuild
        run: |
          dvc repro --force --no-run-cache
          stale=$(git status --porcelain -- data/manifests)
          if [ -n "$stale" ]; then
            echo "::error::These manifests do not match a rebuild. Run dvc repro, and commit the result."
            echo "$stale"
            exit 1
          fi
