# docs/install.md explains how to install the chart, and docs/policies.md explains the terms used here.

image:
  # The repository of the image. A published chart names its own, and also knows the digest of its appVersion there.
  repository: arcmeta
  # If the tag is empty, the chart's appVersion is used.
  tag: ""
  # A digest of the form sha256:... If it is set, it is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Whether arcmeta also writes labels and annotations on ARC's Secrets. An account that may patch a Secret can also read
# it, so this lets arcmeta read every Secret in the namespaces that it watches.
secrets: false

# The namespaces of the runner sets, which must already exist. An empty list means all namespaces. If you list some,
# arcmeta gets Roles in them and has no cluster-wide access to workloads.
watchNamespaces: []
# The namespace in which ARC's controller and the listeners run. Set it if, and only if, you set watchNamespaces.
arcNamespace: ""

tables:
  # The namespaces of the ConfigMaps that policies read as tables, which must already exist. arcmeta's own is always
  # included. RBAC cannot select by label, so the account may list and watch every ConfigMap in these namespaces.
  namespaces: []

github:
  # The site from which arcmeta reads workflow runs, such as https://acme.ghe.com or your Enterprise Server.
  url: https://github.com
  # A Secret in arcmeta's namespace, with the key github_token, or the keys github_app_id and github_app_private_key. The
  # credential needs the permission "Actions: read". If this is empty, arcmeta sends no request to GitHub.
  secretName: ""

usage:
  # Whether the leader logs a record of each job, and serves metrics about jobs. Both name repositories and workflows.
  # docs/chargeback.md goes from here to a month's report.
  enabled: false
  # The pod labels by which those metrics are split, such as [acme.example/team].
  labels: []

# No policy may write a key that starts with one of these prefixes.
reservedPrefixes: []
# Only a ClusterMetadataPolicy may write a key that starts with one of these prefixes.
clusterOnlyPrefixes: []
# No policy may write a label that ARC excludes with its flag --exclude-label-propagation-prefix. arcmeta reads that
# flag from ARC's Deployment, and adds the prefixes in this list.
excludeLabelPropagationPrefixes: []
# Keys under actions.github.com/ that a policy may write by naming them. arcmeta does not start with a key that ARC is
# known to use.
allowReservedKeys: []

# When a policy restarts the listeners of several runner sets, arcmeta waits this long between two of them, so that
# they do not all restart together.
listenerRestartInterval: 2s
# How long the keys of a deleted policy stay. Argo CD deletes a renamed policy before it creates the new one, and busy
# pods would otherwise lose the keys that keep an autoscaler away. With 0s the keys are withdrawn at once.
withdrawalDelay: 30s
# How long a replica keeps serving the webhook after it is told to stop. This gives the API server time to stop
# sending requests to it.
shutdownDelay: 5s
log:
  # One of debug, info and error.
  level: info
  # Either json or text.
  format: json
# Additional arguments for "arcmeta controller".
extraArgs: []
# Additional variables, volumes and mounts for the pod, written as in a pod's spec. docs/install.md shows how they give
# arcmeta a proxy or a private certificate authority for GitHub.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

webhook:
  # Without the webhook, keys arrive a moment after an object is created, OnCreate rules do nothing, and no eviction is
  # refused. An invalid policy is then not rejected when you apply it, and the error appears in its status instead.
  enabled: true
  # The port on the pod. The control plane must be able to reach it. It cannot be 8080 or 8081.
  port: 9443
  # How long the API server waits for the webhook. It must be 1 or 2.
  timeoutSeconds: 2
  # Whether to reject a workflow pod if arcmeta cannot give it its keys, which includes the time when arcmeta is down.
  # The job of a rejected pod fails.
  strictWorkflowPods: false
  # Whether the API server asks arcmeta before it evicts a pod. arcmeta refuses only for a pod that a cluster policy such
  # as protect-busy protects. An eviction passes if arcmeta does not answer.
  evictionGuard: true
  # The API server never calls the webhook for objects in these namespaces. The list is ignored if watchNamespaces
  # is set.
  excludeNamespaces: [kube-system, kube-node-lease]
  # Additional annotations for both webhook configurations. They win over the chart's own.
  annotations: {}
  certManager:
    # Whether cert-manager issues the webhook's certificate. Otherwise arcmeta issues and renews it itself.
    enabled: false
    # Your own issuer, as {name, kind, group}. It must fill in ca.crt, from which the webhook's CA bundle is taken.
    # If this is empty, the chart creates a CA.
    issuerRef: {}

# The other two ports on the pod. All three must differ.
metrics:
  port: 8080
health:
  port: 8081

# Whether the pods use their node's network. Turn this on if the control plane cannot reach the addresses of pods, as on
# EKS with an overlay network. Each replica then needs a node of its own, on which the three ports are free.
hostNetwork: false
# The DNS policy of the pods. If it is empty, they use the cluster's DNS, with or without hostNetwork.
dnsPolicy: ""

guards:
  # Whether to install the two ValidatingAdmissionPolicies that docs/security.md describes. Without them, arcmeta's
  # ServiceAccount can change any pod, and any policy author can write any key, also on the listener's ServiceAccount.
  # The account then gets no right to create children, so the webhook cannot try its keys in a dry run before it adds them.
  enabled: true
  # The prefixes of the keys that a MetadataPolicy may write if its author may not edit the namespace's runner sets, such as
  # [teams.example.com/]. While the list is empty, such an author can write no key. Leave out any prefix by which a tool
  # gives a pod an identity, a sidecar or network access.
  tenantPrefixes: []

# The webhook and the metrics endpoint do not ask for credentials. This NetworkPolicy limits who can reach them. Each
# list holds NetworkPolicy peers, and an empty list allows everyone.
networkPolicy:
  enabled: false
  # Who may call the webhook. List the addresses of the control plane, as [{ipBlock: {cidr: ...}}].
  webhookFrom: []
  # Who may read the metrics.
  metricsFrom: []

crds:
  # Turn this off if you apply the CRDs yourself.
  install: true

monitoring:
  # serviceMonitor and prometheusRule need the CRDs of the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # The dashboard is a ConfigMap, which Grafana's dashboard sidecar finds by these labels.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# Every replica serves the webhook. The replica that is elected leader also runs the controller. Keep two
# replicas and the budget, or a drain can evict the last replica, and then the busy runners that it was protecting.
replicaCount: 2
podDisruptionBudget:
  enabled: true
# These requests are enough for 5,000 runners and 500 policies. docs/performance.md explains how to size arcmeta for more.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If this is empty, the scheduler prefers to put the replicas on different nodes.
topologySpreadConstraints: []
# The name of the objects that the chart creates. If it is empty, the name is derived from the name of the release.
fullnameOverride: ""
