{{- define "arcmeta.webhookMetadata" -}}
metadata:
  name: {{ include "arcmeta.webhookConfiguration" . }}
  labels: {{- include "arcmeta.labels" . | nindent 4 }}
  {{- /* Without this annotation AKS edits each namespaceSelector, and the next "helm upgrade" conflicts with that edit. */}}
  {{- $annotations := dict "admissions.enforcer/disabled" "true" }}
  {{- if .Values.webhook.certManager.enabled }}
  {{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s-webhook" .Release.Namespace (include "arcmeta.name" .)) }}
  {{- end }}
  annotations: {{- mergeOverwrite $annotations (.Values.webhook.annotations | default dict) | toYaml | nindent 4 }}
{{- end }}

{{- /*
The fields that all webhooks share. Call it with (list $ "/path"). The chart leaves out caBundle, which arcmeta or
cert-manager fills in, so that no deployment tool owns that field or reports drift in it.

Namespaces are selected only by their name, which the API server puts in a label that nobody can change. So whoever may
label a namespace can neither take it out of a webhook nor add it.
*/}}
{{- define "arcmeta.webhook" -}}
{{- $root := first . }}{{ $values := $root.Values -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ $values.webhook.timeoutSeconds }}
clientConfig:
  service: {namespace: {{ $root.Release.Namespace | quote }}, name: {{ include "arcmeta.name" $root }}-webhook, port: 443, path: {{ last . }}}
{{- if $values.watchNamespaces }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ append $values.watchNamespaces $values.arcNamespace | uniq | toJson }}}
{{- else if $values.webhook.excludeNamespaces }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson $values.webhook.excludeNamespaces }}}
{{- end }}
{{- end }}

{{- if .Values.webhook.enabled -}}
apiVersion: v1
kind: Service
{{ include "arcmeta.metadata" (list . "-webhook") }}
spec:
  selector: {{- include "arcmeta.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "arcmeta.webhookMetadata" . }}
webhooks:
  - name: children.arcmeta.dev
    {{- include "arcmeta.webhook" (list . "/mutate") | nindent 4 }}
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, serviceaccounts, persistentvolumeclaims{{ if .Values.secrets }}, secrets{{ end }}]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [roles, rolebindings]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [actions.github.com]
        apiVersions: [v1alpha1]
        resources: [autoscalinglisteners, ephemeralrunnersets, ephemeralrunners]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      # An object that brings a record along is sent too, so that a record that job code has made up is taken off.
      - name: looks-like-a-child
        expression: |-
          {{- include "arcmeta.cel.child" "object" | nindent 10 }}
          || {{ include "arcmeta.cel.hasWorkflowRecord" "object" | indent 10 | trim }}
  {{- if .Values.webhook.strictWorkflowPods }}
      - name: not-a-workflow-pod
        expression: |-
          {{- include "arcmeta.cel.workflowPod" "object" | printf "!(%s)" | nindent 10 }}
  - name: workflow-pods.arcmeta.dev
    {{- include "arcmeta.webhook" (list . "/mutate-strict") | nindent 4 }}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    matchConditions:
      - name: looks-like-a-workflow-pod
        expression: |-
          {{- include "arcmeta.cel.workflowPod" "object" | nindent 10 }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "arcmeta.webhookMetadata" . }}
webhooks:
  - name: policies.arcmeta.dev
    {{- include "arcmeta.webhook" (list . "/validate") | nindent 4 }}
    # It is safe to accept a policy while the webhook is down. The controller compiles each policy again, and an invalid
    # one does not stop the others from working.
    failurePolicy: Ignore
    rules:
      - apiGroups: [arcmeta.dev]
        apiVersions: [v1alpha1]
        resources: [metadatapolicies, clustermetadatapolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
    matchConditions:
      - name: spec-changed
        expression: {{ include "arcmeta.cel.specChanged" . }}
  {{- /* The default is repeated here, because "helm upgrade --reuse-values" does not add new values. */}}
  {{- if dig "evictionGuard" true .Values.webhook }}
  # The object of this request is the Eviction and not the pod, so an objectSelector would never match.
  - name: evictions.arcmeta.dev
    {{- include "arcmeta.webhook" (list . "/evict") | nindent 4 }}
    # A cluster must stay drainable while arcmeta is down, and a drain may be what brings arcmeta back.
    failurePolicy: Ignore
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
        scope: Namespaced
  {{- end }}
{{- end }}
