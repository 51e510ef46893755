apiVersion: v1
kind: Service
{{ include "arcmeta.metadata" (list . "-metrics" (dict "app.kubernetes.io/component" "metrics")) }}
spec:
  clusterIP: None
  selector: {{- include "arcmeta.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ include "arcmeta.metricsPort" . }}, targetPort: metrics}
{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "arcmeta.metadata" (list $ "" .serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "arcmeta.selectorLabels" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    # The metrics about jobs have the namespace and pod of the job, which Prometheus would otherwise rename. All other
    # metrics have neither label, and so get those of arcmeta's pod.
    - {port: metrics, interval: {{ .serviceMonitor.interval }}, honorLabels: true}
{{- end }}
{{- if .prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "arcmeta.metadata" (list $ "" .prometheusRule.labels) }}
spec: {{- $.Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "arcmeta.metadata" (list $ "-dashboard" .dashboard.labels) }}
data:
  arcmeta.json: |- {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
