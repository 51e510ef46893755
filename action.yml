name: arcmeta pull request gate
description: Shows what a pull request does to the labels and annotations of ARC's children, and fails until a reviewer approves that.

inputs:
  paths:
    description: The folders or files of the repository to read, one on each line.
    default: .
  approval-label:
    description: The label that approves a change, in the run that adding it starts. If this is empty, no label does.
    default: metadata-change-approved
  fail-on:
    description: The reasons of new findings that fail even an approved change, with commas between them.
    default: NoMatch,Held,Conflict
  namespace:
    description: The namespace for documents that name none, such as values files.
  assume-arc:
    description: The version of ARC whose children are predicted, such as 0.14.
  chart:
    description: The chart to render with, as an oci:// address or a path on the base branch. The default is ARC's official chart.
  reserved-prefixes:
    description: The controller's reservedPrefixes, one on each line.
  cluster-only-prefixes:
    description: The controller's clusterOnlyPrefixes, one on each line.
  exclude-label-propagation-prefixes:
    description: The controller's excludeLabelPropagationPrefixes, one on each line.
  allow-reserved-keys:
    description: The controller's allowReservedKeys, one on each line.

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        # Any workflow of a pull request can write to the cache that this run would read.
        cache: false
    - shell: bash
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_APPROVAL_LABEL: ${{ inputs.approval-label }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_ASSUME_ARC: ${{ inputs.assume-arc }}
        INPUT_CHART: ${{ inputs.chart }}
        INPUT_RESERVED_PREFIXES: ${{ inputs.reserved-prefixes }}
        INPUT_CLUSTER_ONLY_PREFIXES: ${{ inputs.cluster-only-prefixes }}
        INPUT_EXCLUDE_LABEL_PROPAGATION_PREFIXES: ${{ inputs.exclude-label-propagation-prefixes }}
        INPUT_ALLOW_RESERVED_KEYS: ${{ inputs.allow-reserved-keys }}
        EVENT_ACTION: ${{ github.event.action }}
        EVENT_LABEL: ${{ github.event.label.name }}
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
      run: '"$BASH" "$GITHUB_ACTION_PATH/hack/action/gate.sh"'
