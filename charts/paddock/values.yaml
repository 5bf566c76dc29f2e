# The values of ARC's gha-runner-scale-set-controller chart are accepted too. Those that mean
# nothing to Paddock are listed after the install.

image:
  # The default is the name of an image built from the Dockerfile and loaded straight onto the
  # nodes. Otherwise give the repository that you pushed it to.
  repository: paddock
  # Empty: the chart's appVersion.
  tag: ""
  # `sha256:...`. It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The chain of policies after `default`, in order. Edits of this list and of the ConfigMaps take
# effect without a restart, once the kubelet has updated the mounted files.
policies: []
#  - builtin: argocd
#    settings: {instanceLabelKey: example.com/app}
#  - name: site
#    configMap:
#      name: site-policy       # in the controller's namespace; it may be created later
#      key: policy.wasm        # the default
#    sha256: "..."             # optional pin
#    match:
#      namespaces: [team-a]
#      labels: "tier in (gpu, arm), !legacy"
#    mode: enforce             # or shadow
#    failurePolicy: Fail       # or Ignore
#  - name: large
#    module: /policies/large.wasm   # from `volumes` and `volumeMounts`, or your own image

# ConfigMaps to mount whether or not a policy names them. A pod's mounts are fixed, so naming a new
# ConfigMap in `policies`, or dropping the last use of one, replaces the pod unless it is listed here.
policyConfigMaps: []

# The namespaces to serve, which must exist. The controller then gets a Role in each and no
# ClusterRole. Empty: all namespaces.
watchNamespaces: []

# The hosts that a scale set's githubConfigUrl may name: HOST, HOST:PORT or *.DOMAIN. Empty: any.
allowedGitHubHosts: []
# The same for its proxies, the vault's included. [none] allows no proxy.
allowedProxyHosts: []

# How many runners to register for each repository, organisation or enterprise, as COUNT/DURATION,
# or off. Empty: 1500/5m, which is GitHub's limit.
registrationLimit: ""

# The Azure key vaults that scale sets may use. One that names any other pair of url and
# certificatePath is refused. Mount the files with `volumes` and `volumeMounts`, and without
# `subPath`, so that they can be renewed in place. A change to this list replaces the pod.
vaults: []
#  - namespaces: [team-a]
#    url: https://team-a.vault.azure.net
#    certificatePath: /etc/vaults/team-a/client.pem   # the certificate and its key
#    secrets: [github]                                # optional; unset, all that the vault gives
#    authority: https://login.microsoftonline.com     # the default
#    caPath: /etc/vaults/team-a/ca.pem                # optional; CAs beside the system's

# One replica acts and the others stand by. More than one also gets a PodDisruptionBudget.
replicaCount: 1
podDisruptionBudget:
  enabled: true

leaderElection:
  # Make the Lease part of the release, so that it goes at uninstall. Otherwise the controller
  # creates it. Turn this off where Argo CD excludes Leases, as version 3 does by default.
  createLease: true

crds:
  # Install and upgrade the CRDs. They are kept at uninstall. Only one release in a cluster can
  # have this on.
  install: true

flags:
  # error, warn, info or debug.
  logLevel: info
  # text or json.
  logFormat: text
  # Labels with these prefixes are not copied from a scale set to its children.
  excludeLabelPropagationPrefixes: []
  healthProbeBindAddress: ":8081"

metrics:
  # Where to serve /metrics, such as ":8080". Empty: nowhere, or ":8080" with a ServiceMonitor.
  controllerManagerAddr: ""

# Needs the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  labels: {}
  # Empty: Prometheus's own setting.
  interval: ""
  relabelings: []
  metricRelabelings: []

# Alert rules. Needs metrics, and the Prometheus Operator's CRDs.
prometheusRule:
  enabled: false
  # For the PrometheusRule object, so that Prometheus selects it.
  labels: {}
  # For every alert.
  alertLabels: {}
  # Changes to single alerts of files/alerts.yaml.
  alerts: {}
  #  PaddockScaleSetFull: {enabled: false}
  #  PaddockJobsWaiting: {for: 30m, labels: {severity: critical}}   # also expr and annotations

# A ConfigMap for the sidecar that loads Grafana's dashboards.
grafanaDashboard:
  enabled: false
  # Empty: the controller's.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # The peers that may read metrics. Empty: all. Nothing else is let in.
  metricsFrom: []
  # DNS, GitHub and the API server. Add the port of any proxy.
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}

serviceAccount:
  create: true
  # Empty: the same name as the Deployment.
  name: ""
  annotations: {}

# Empty: requests of 50m CPU and 128Mi memory, and no limits.
resources: {}

# These meet the `restricted` Pod Security level. The image's user is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# For example HTTPS_PROXY, or GITHUB_ACTIONS_FORCE_GHES.
env: []
# Further arguments of `paddock run`.
extraArgs: []
volumes: []
volumeMounts: []

# Empty: replicas prefer different nodes.
affinity: {}
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
priorityClassName: ""

# For every object but the CRDs.
labels: {}
podLabels: {}
podAnnotations: {}

# A release whose name contains `paddock` names its objects after itself. Any other uses ARC's
# names, RELEASE-gha-rs-controller, and so keeps the ServiceAccount of the release that it replaces.
nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
