name: Runner metadata

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  preview:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # This is the pull request merged into its base branch, so the first parent is the state before the change.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Check out the state before the change
        run: git worktree add --detach "$RUNNER_TEMP/base" HEAD^1

      # Name your own copy of arcmeta, at the release that your cluster runs.
      - uses: actions/checkout@v5
        with:
          repository: acme/arcmeta
          ref: v0.2.0
          path: .arcmeta
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .arcmeta/go.mod
          cache-dependency-path: .arcmeta/go.sum
      - run: go -C .arcmeta install ./cmd/arcmeta && rm -rf .arcmeta

      - run: arcmeta lint . -o github
      - run: arcmeta test .
      - name: Show what changes
        env:
          IS_APPROVED: ${{ contains(github.event.pull_request.labels.*.name, 'metadata-change-approved') }}
        run: |
          gate=(--fail-on 'NoMatch,Held,Conflict')
          [ "$IS_APPROVED" = true ] || gate+=(--fail-on-change)
          arcmeta eval --base "$RUNNER_TEMP/base" -p . --base-objects "$RUNNER_TEMP/base" -f . --render \
            -o summary "${gate[@]}" >> "$GITHUB_STEP_SUMMARY"
