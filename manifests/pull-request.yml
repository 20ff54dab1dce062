# Copy this to .github/workflows/ in your Fission fork, and set PIPELINE_REPOSITORY below to a public copy of this
# project. It uses no secret and can write nothing, so a fork's pull request may run it.
name: Validate

on: pull_request

env:
  PIPELINE_REPOSITORY: OWNER/fission-pipeline
  # A commit's whole hash keeps the gate from changing by itself.
  PIPELINE_REF: main

permissions:
  contents: read

concurrency:
  group: validate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  validate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    outputs:
      only-documents: ${{ steps.change.outputs.only-documents }}
    strategy:
      fail-fast: false
      matrix:
        # A pull request is one candidate. If you add more with --patch below, share them out: [1, 2, 3].
        shard: [1]
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ env.PIPELINE_REPOSITORY }}
          ref: ${{ env.PIPELINE_REF }}
          persist-credentials: false

      # The merge of the pull request into its base, which is its first parent.
      - uses: actions/checkout@v5
        with:
          path: fission-src
          fetch-depth: 2
          persist-credentials: false

      - name: Make one commit of the whole pull request
        id: change
        working-directory: fission-src
        run: |
          git reset --quiet --soft HEAD^
          git -c user.name=CI -c user.email=ci@example.invalid commit --quiet --message "Pull request"
          if git diff --quiet HEAD^ HEAD -- . ':(exclude,glob)*.md' ':(exclude,glob)docs/**/*.md'; then
            echo only-documents=true >>"$GITHUB_OUTPUT"
          fi

      - name: Keep Go's modules and compiled packages
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/go-build
            ~/go/pkg/mod
          key: fission-go-${{ hashFiles('fission-src/go.sum') }}
          restore-keys: fission-go-

      # The next job gives the verdict. It counts a shard that left no result as an error.
      - name: Validate
        if: ${{ !steps.change.outputs.only-documents }}
        continue-on-error: true
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: exec ./run validate --rev HEAD^ --commit HEAD --strict --shard "$SHARD" --results shards --yes

      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          overwrite: true

  verdict:
    needs: validate
    # Documents give nothing to try. A branch's rules count a skipped job as passed.
    if: ${{ !cancelled() && !needs.validate.outputs.only-documents }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ env.PIPELINE_REPOSITORY }}
          ref: ${{ env.PIPELINE_REF }}
          persist-credentials: false

      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true

      - name: Join the shards, and write the summary
        run: |
          runs=(shards/*-validate)
          ./run report "${runs[@]/#/--merge=}" --results verdict

      - name: Publish the page
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: verdict
          overwrite: true
