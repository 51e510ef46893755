{{- if and .Values.watchNamespaces (not .Values.arcNamespace) }}
{{- fail "watchNamespaces needs arcNamespace, the namespace of ARC's controller and listeners" }}
{{- end }}
{{- if and .Values.arcNamespace (not .Values.watchNamespaces) }}
{{- fail "arcNamespace is only used with watchNamespaces: list the runner sets' namespaces, or leave both out to watch all" }}
{{- end }}
{{- if and .Values.webhook.strictWorkflowPods (not .Values.webhook.enabled) }}
{{- fail "webhook.strictWorkflowPods needs webhook.enabled" }}
{{- end }}
{{- $ports := list (include "arcmeta.metricsPort" .) (include "arcmeta.healthPort" .) }}
{{- if .Values.webhook.enabled }}
{{- $ports = append $ports (toString .Values.webhook.port) }}
{{- end }}
{{- if ne (len $ports) (len (uniq $ports)) }}
{{- fail (printf "metrics.port, health.port and webhook.port must differ, but they are %s" (join ", " $ports)) }}
{{- end }}
{{- $github := .Values.github | default dict -}}
apiVersion: apps/v1
kind: Deployment
{{ include "arcmeta.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A node has each port only once. An old pod must stop first, or the new one could wait forever for a free node.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{- include "arcmeta.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "arcmeta.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "arcmeta.name" . }}
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: {{ .Values.dnsPolicy | default "ClusterFirstWithHostNet" }}
      {{- else if .Values.dnsPolicy }}
      dnsPolicy: {{ .Values.dnsPolicy }}
      {{- end }}
      terminationGracePeriodSeconds: {{ .Values.shutdownDelay | trimSuffix "s" | atoi | add 35 }}
      securityContext:
        # runAsUser is not set, so that a platform can assign its own user ID. runAsNonRoot still works, because the
        # image gives its user as a number.
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: arcmeta
          image: {{ include "arcmeta.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --leader-elect
            - --leader-election-namespace={{ .Release.Namespace }}
            - --metrics-bind-address=:{{ include "arcmeta.metricsPort" . }}
            - --health-probe-bind-address=:{{ include "arcmeta.healthPort" . }}
            - --listener-restart-interval={{ .Values.listenerRestartInterval }}
            {{- /* "helm upgrade --reuse-values" does not add the values that the installed release lacks. */}}
            - --withdrawal-delay={{ .Values.withdrawalDelay | default "30s" }}
            - --shutdown-delay={{ .Values.shutdownDelay }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- if .Values.webhook.enabled }}
            - --webhook-bind-address=:{{ .Values.webhook.port }}
            - --webhook-cert-dir=/certs
            {{- end }}
            {{- if include "arcmeta.selfIssued" . }}
            - --webhook-cert-secret={{ .Release.Namespace }}/{{ include "arcmeta.certSecret" . }}
            - --webhook-cert-dns-name={{ include "arcmeta.webhookHost" . }}
            - --webhook-configuration={{ include "arcmeta.webhookConfiguration" . }}
            {{- end }}
            {{- if .Values.secrets }}
            - --secrets
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- with .Values.arcNamespace }}
            - --arc-namespace={{ . }}
            {{- end }}
            {{- range .Values.reservedPrefixes }}
            - --reserved-prefix={{ . }}
            {{- end }}
            {{- range .Values.clusterOnlyPrefixes }}
            - --cluster-only-prefix={{ . }}
            {{- end }}
            {{- range .Values.excludeLabelPropagationPrefixes }}
            - --exclude-label-propagation-prefix={{ . }}
            {{- end }}
            {{- range .Values.allowReservedKeys }}
            - --allow-reserved-key={{ . }}
            {{- end }}
            {{- if (.Values.usage).enabled }}
            - --usage
            {{- range .Values.usage.labels }}
            - --usage-label={{ . }}
            {{- end }}
            {{- end }}
            {{- /* The address counts without a Secret too, for a credential that extraArgs name. */}}
            {{- with $github.url }}
            - {{ print "--github-url=" . | quote }}
            {{- end }}
            {{- if $github.secretName }}
            # The chart cannot see which kind of credential the Secret holds, so it names both. arcmeta uses the token if
            # there is one, and then ignores the App's ID, which the kubelet leaves unexpanded.
            - --github-token-file=/github/github_token
            - --github-app-id=$(GITHUB_APP_ID)
            - --github-app-private-key-file=/github/github_app_private_key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or $github.secretName .Values.extraEnv }}
          env:
            {{- with $github.secretName }}
            - name: GITHUB_APP_ID
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: github_app_id, optional: true}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          {{- /* With hostNetwork these count as host ports, so the scheduler never puts two replicas on one node. */}}
          ports:
            - {name: metrics, containerPort: {{ include "arcmeta.metricsPort" . }}}
            - {name: health, containerPort: {{ include "arcmeta.healthPort" . }}}
            {{- if .Values.webhook.enabled }}
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 3
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if or .Values.webhook.enabled $github.secretName .Values.extraVolumes .Values.extraVolumeMounts }}
          volumeMounts:
            {{- if .Values.webhook.enabled }}
            - {name: certs, mountPath: /certs, readOnly: true}
            {{- end }}
            {{- if $github.secretName }}
            - {name: github, mountPath: /github, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- with $github.secretName }}
        - name: github
          secret:
            secretName: {{ quote . }}
            # A Secret has only one of the two keys. If it is missing altogether, the pod must still start and write the
            # keys that do not read the run.
            optional: true
            items:
              - {key: github_token, path: github_token}
              - {key: github_app_private_key, path: github_app_private_key}
        {{- end }}
        {{- if .Values.webhook.enabled }}
        - name: certs
          secret:
            secretName: {{ include "arcmeta.certSecret" . }}
            # The volume is optional because the two files do not exist until the first certificate is issued. Only
            # these two are mounted, so the CA's private key is not.
            optional: true
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
        {{- end }}
      {{- end }}
      nodeSelector: {{- merge (dict "kubernetes.io/os" "linux") (.Values.nodeSelector | default dict) | toYaml | nindent 8 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "arcmeta.selectorLabels" . | nindent 14 }}
        {{- end }}
      {{- range $field := list "affinity" "imagePullSecrets" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
