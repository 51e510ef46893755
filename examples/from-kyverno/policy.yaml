# yaml-language-server: $schema=../../schemas/clustermetadatapolicy.json
# This policy gives each workflow pod a tier, unless the pod has one, and the name of its namespace. In Kyverno, that is:
#
#   apiVersion: policies.kyverno.io/v1
#   kind: MutatingPolicy
#   metadata:
#     name: workflow-pods
#   spec:
#     matchConstraints:
#       resourceRules:
#         - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
#       objectSelector:
#         matchExpressions: [{key: runner-pod, operator: Exists}]
#     mutations:
#       - patchType: JSONPatch
#         jsonPatch:
#           expression: >-
#             'acme.example/tier' in object.metadata.labels ? [] :
#             [JSONPatch{op: 'add', path: '/metadata/labels/acme.example~1tier', value: 'ci'}]
#       - patchType: JSONPatch
#         jsonPatch:
#           expression: >-
#             [JSONPatch{op: 'add', path: '/metadata/labels/acme.example~1tenant', value: request.namespace}]
apiVersion: arcmeta.dev/v1alpha1
kind: ClusterMetadataPolicy
metadata:
  name: from-kyverno
spec:
  rules:
    - name: tier
      targets: [WorkflowPod]
      labels:
        set:
          acme.example/tier: ci
    - name: tenant
      targets: [WorkflowPod]
      onConflict: Overwrite
      labels:
        compute:
          acme.example/tenant: object.metadata.namespace
