apiVersion: v2
name: arcmeta
description: Labels and annotations, by policy, on the children of GitHub ARC runner sets
type: application
version: 0.3.0
appVersion: 0.3.0
# ValidatingAdmissionPolicy and webhook matchConditions are stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [actions-runner-controller, github-actions, policy, cel]
annotations:
  # "make publish" fills in the image that it has pushed, with its digest.
  arcmeta.dev/image: ""
