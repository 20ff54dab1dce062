# Copy this to .github/workflows/ in your Fission fork, and set PIPELINE_REPOSITORY below to a public copy of this
# project. Whoever can read the repository that runs it can read the source's diffs and logs in its results.
# Optional variables: FISSION_BRANCH, and FISSION_REPOSITORY (owner/name) to follow another repository.
# Optional secrets: WEBHOOK_URL, and FISSION_TOKEN if that other repository is private.
name: Fission nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

env:
  PIPELINE_REPOSITORY: OWNER/fission-pipeline
  # A commit's whole hash keeps the checks from changing by themselves.
  PIPELINE_REF: main

permissions:
  contents: read

concurrency:
  group: fission-nightly

jobs:
  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    steps:
      # Without that token, a job can read only its own repository and public ones.
      # This step comes first and names no source, because a job's log shows each step's inputs and variables.
      - name: Refuse a private source in a public repository
        env:
          GH_TOKEN: ${{ github.token }}
          HAS_TOKEN: ${{ secrets.FISSION_TOKEN != '' }}
        run: |
          [ "$HAS_TOKEN" = true ] || exit 0
          private=$(gh api "repos/$GITHUB_REPOSITORY" --jq .private)
          if [ "$private" != true ]; then
            echo "::error::This repository is public, so anyone could read a private source in its logs, artifacts" \
              "and caches. Move this workflow into the private fork. For a public source, delete FISSION_TOKEN."
            exit 2
          fi

      - uses: actions/checkout@v5
        with:
          repository: ${{ env.PIPELINE_REPOSITORY }}
          ref: ${{ env.PIPELINE_REF }}
          persist-credentials: false

      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.FISSION_REPOSITORY || github.repository }}
          ref: ${{ vars.FISSION_BRANCH || 'main' }}
          token: ${{ secrets.FISSION_TOKEN || github.token }}
          path: fission-src
          fetch-depth: 0
          persist-credentials: false

      - name: Follow the branch as it was checked out, which needs no token
        run: git -C fission-src remote remove origin

      # A cache entry cannot be rewritten, so each run saves its own and restores the newest.
      - name: Restore the history and the state
        id: state
        uses: actions/cache/restore@v5
        with:
          path: nightly-results
          key: fission-nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fission-nightly-

      - name: Test the tip
        timeout-minutes: 300
        env:
          BRANCH: ${{ vars.FISSION_BRANCH || 'main' }}
          WEBHOOK_URL: ${{ secrets.WEBHOOK_URL }}
        run: >-
          exec ./run nightly --branch "$BRANCH" --results nightly-results --keep-runs 10 --budget 4h --yes
          ${WEBHOOK_URL:+--webhook-env WEBHOOK_URL}

      - name: Save the history and the state, after a failing tip too
        if: ${{ always() && steps.state.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: nightly-results
          key: fission-nightly-${{ github.run_id }}-${{ github.run_attempt }}

      - if: ${{ always() && steps.state.outcome == 'success' }}
        uses: actions/upload-artifact@v6
        with:
          name: nightly-results-${{ github.run_attempt }}
          path: nightly-results
          retention-days: 14
