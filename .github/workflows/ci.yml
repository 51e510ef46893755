name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
      - uses: actions/cache@v4
        with:
          path: .cache/tools
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('hack/tool.sh') }}
      - run: bash .ci/run

  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
      - uses: actions/cache@v4
        with:
          path: .cache/tools
          key: e2e-tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('hack/tool.sh') }}
      # This release of kind has Kubernetes 1.34, as do the other tests and the kubectl of hack/tool.sh.
      - run: go install sigs.k8s.io/kind@v0.30.0
      - run: kind create cluster --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 5m
      - run: make e2e E2E_KUBECONFIG="$RUNNER_TEMP/kubeconfig"
