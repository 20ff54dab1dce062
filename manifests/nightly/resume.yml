# In a public fork, copy this to .github/workflows/ beside the nightly's workflow. GitHub turns that one off, with all
# its triggers, after 60 days without activity. This one turns it on again when there is something new to test.
name: Resume the Fission nightly

on:
  push:
    branches: [main]

permissions:
  actions: write

jobs:
  resume:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - name: Turn the nightly on, unless a person turned it off
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          workflows=repos/$GITHUB_REPOSITORY/actions/workflows
          idle=$(gh api "$workflows" --paginate \
            --jq '.workflows[] | select(.name == "Fission nightly" and .state == "disabled_inactivity") | .id')
          for id in $idle; do
            gh api "$workflows/$id/enable" --method PUT
          done
