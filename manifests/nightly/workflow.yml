# Copy this to .github/workflows/ in your copy of this project, and set the variables FISSION_REPOSITORY
# (owner/name) and FISSION_BRANCH. Optional secrets: FISSION_TOKEN for a private fork, and WEBHOOK_URL.
name: Fission nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: fission-nightly

jobs:
  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    env:
      BRANCH: ${{ vars.FISSION_BRANCH || 'main' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.FISSION_REPOSITORY }}
          ref: ${{ env.BRANCH }}
          token: ${{ secrets.FISSION_TOKEN || github.token }}
          path: fission-src
          fetch-depth: 0
          persist-credentials: false

      - name: Follow the branch as it was checked out, which needs no token
        run: git -C fission-src remote remove origin

      # A cache entry cannot be rewritten, so each run saves its own and restores the newest.
      - name: Restore the history and the state
        uses: actions/cache/restore@v4
        with:
          path: nightly-results
          key: fission-nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: fission-nightly-

      - name: Test the tip
        timeout-minutes: 300
        env:
          WEBHOOK_URL: ${{ secrets.WEBHOOK_URL }}
        run: >-
          exec ./run nightly --branch "$BRANCH" --results nightly-results --keep-runs 10 --budget 4h --yes
          ${WEBHOOK_URL:+--webhook-env WEBHOOK_URL}

      - name: Save the history and the state, after a failing tip too
        if: always()
        uses: actions/cache/save@v4
        with:
          path: nightly-results
          key: fission-nightly-${{ github.run_id }}-${{ github.run_attempt }}

      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: nightly-results-${{ github.run_attempt }}
          path: nightly-results
          retention-days: 14
