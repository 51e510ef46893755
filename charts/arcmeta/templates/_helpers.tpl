{{/* The name of most objects. It is cut to 50 characters, so that it fits in 63 together with a suffix. */}}
{{- define "arcmeta.name" -}}
{{- $fromRelease := ternary .Release.Name (printf "%s-arcmeta" .Release.Name) (contains "arcmeta" .Release.Name) -}}
{{- .Values.fullnameOverride | default $fromRelease | replace "." "-" | trunc 50 | trimAll "-" -}}
{{- end }}

{{/*
The API server calls mutating webhooks in the order of the names of their configurations. The prefix "00-" puts arcmeta
first, so that sidecar injectors see the keys that it adds.
*/}}
{{- define "arcmeta.webhookConfiguration" -}}
00-{{ include "arcmeta.name" . }}
{{- end }}

{{- define "arcmeta.webhookHost" -}}
{{ include "arcmeta.name" . }}-webhook.{{ .Release.Namespace }}.svc
{{- end }}

{{/* Gives "true" if arcmeta issues the webhook's certificate itself, and otherwise an empty string. */}}
{{- define "arcmeta.selfIssued" -}}
{{- if and .Values.webhook.enabled (not .Values.webhook.certManager.enabled) }}true{{ end }}
{{- end }}

{{/*
The name of the Secret with the webhook's certificate. arcmeta and cert-manager use different names, so that when you
switch from one to the other, neither has to take over a Secret that the other one wrote.
*/}}
{{- define "arcmeta.certSecret" -}}
{{ include "arcmeta.name" . }}-webhook-{{ ternary "tls" "cert" .Values.webhook.certManager.enabled }}
{{- end }}

{{/*
A published chart has its image, with the digest, in an annotation, so that the chart's signature covers the image. As a
default value the digest would override a user's tag, and "helm upgrade --reuse-values" would keep the old image.
*/}}
{{- define "arcmeta.image" -}}
{{- with .Values.image -}}
{{- $tagged := printf "%s:%s" .repository (.tag | default $.Chart.AppVersion) -}}
{{- $published := index $.Chart.Annotations "arcmeta.dev/image" -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{ ternary $published $tagged (hasPrefix (print $tagged "@") $published) }}
{{- end -}}
{{- end -}}
{{- end }}

{{- define "arcmeta.selectorLabels" -}}
app.kubernetes.io/name: arcmeta
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "arcmeta.labels" -}}
{{ include "arcmeta.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._" }}
{{- end }}

{{/*
The metadata of an object in the release's namespace. Call it with (list $ "-suffix"), or with (list $ "-suffix"
moreLabels) to add labels.
*/}}
{{- define "arcmeta.metadata" -}}
{{- $root := first . -}}
{{- $more := ternary (last .) dict (eq (len .) 3) | default dict -}}
metadata:
  name: {{ include "arcmeta.name" $root }}{{ index . 1 }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels: {{- merge (include "arcmeta.labels" $root | fromYaml) $more | toYaml | nindent 4 }}
{{- end }}

{{/* The pod's ports. Their defaults are repeated here, because "helm upgrade --reuse-values" does not add new values. */}}
{{- define "arcmeta.metricsPort" -}}
{{ (.Values.metrics).port | default 8080 }}
{{- end }}

{{- define "arcmeta.healthPort" -}}
{{ (.Values.health).port | default 8081 }}
{{- end }}
