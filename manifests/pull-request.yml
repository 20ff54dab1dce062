# Copy this to .github/workflows/ in your Fission fork, set PIPELINE_REPOSITORY below to a public copy of this project,
# and require the check `verdict`. It uses no secret and can write nothing, so a fork's pull request may run it.
name: Gate

on:
  pull_request:
    # `edited` is the only sign of a new base branch, against which the old verdict says nothing.
    types: [opened, reopened, synchronize, edited]
  merge_group:
  # These two only fill Go's caches. Add no schedule: after 60 idle days GitHub would turn the whole gate off.
  push:
    branches: [main]
  workflow_dispatch:

env:
  PIPELINE_REPOSITORY: OWNER/fission-pipeline
  # A commit's whole hash keeps the gate from changing by itself.
  PIPELINE_REF: main

permissions:
  contents: read

concurrency:
  group: fission-gate-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # GitHub counts a skipped job as passed. So there is one job, with no `if`, and it is `verdict` only when it judges.
  gate:
    name: ${{ (github.base_ref || github.event.merge_group.base_ref) && 'verdict' || 'warm' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      # The branch, and not a merge group's parent, which may hold a regression from further up the queue.
      BASE: ${{ github.base_ref || github.event.merge_group.base_ref }}
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ env.PIPELINE_REPOSITORY }}
          ref: ${{ env.PIPELINE_REF }}
          persist-credentials: false

      # The pull request as merged into its base, with the messages of all its commits.
      - uses: actions/checkout@v5
        with:
          path: fission-src
          fetch-depth: 0
          persist-credentials: false

      - name: Name Go's caches after the modules, the compiler and the pipeline
        id: go
        run: |
          hash=$({ git -C fission-src ls-tree HEAD go.mod go.sum; go version || true; git rev-parse HEAD; } | sha256sum)
          echo "key=fission-go-${hash:0:16}" >>"$GITHUB_OUTPUT"

      # A branch starts from nothing, so that its caches do not grow with each new key.
      - name: Restore Go's caches
        id: cache
        uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cache/go-build
            ~/go/pkg/mod
          key: ${{ steps.go.outputs.key }}
          restore-keys: fission-go-
          lookup-only: ${{ !env.BASE }}

      - name: Keep Go from dropping what was compiled more than five days ago
        if: ${{ env.BASE && steps.cache.outputs.cache-matched-key }}
        run: find ~/.cache/go-build -type f -exec touch {} +

      # Ubuntu 24.04 denies bubblewrap its namespaces. The runner is thrown away after this job.
      - name: Let the sandbox of the Go tests start
        if: ${{ env.BASE }}
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - name: Judge the change
        if: ${{ env.BASE }}
        timeout-minutes: 110
        run: exec ./run gate --src fission-src --base "refs/remotes/origin/${BASE#refs/heads/}" --results report --yes

      - name: Publish the page
        if: ${{ env.BASE && !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: report
          path: report
          overwrite: true

      - name: Fill Go's caches
        id: build
        if: ${{ !env.BASE && steps.cache.outputs.cache-hit != 'true' }}
        run: exec ./run build --src fission-src --yes

      - name: Save Go's caches for this branch's pull requests
        if: ${{ steps.build.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: |
            ~/.cache/go-build
            ~/go/pkg/mod
          key: ${{ steps.go.outputs.key }}
