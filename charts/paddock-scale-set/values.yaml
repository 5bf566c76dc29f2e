# A values file for ARC's gha-runner-scale-set chart works unchanged.

# Required: https://github.com/ORG, https://github.com/OWNER/REPO or
# https://github.com/enterprises/NAME, or the same on your own server.
githubConfigUrl: ""

# Required, in one of three forms. A change to the Secret takes effect without a restart.
#
# githubConfigSecret: github-credentials   # an existing Secret with the keys below
#
# githubConfigSecret:
#   github_token: "..."
#
# githubConfigSecret:
#   github_app_id: 1234567                 # or the client id; quoted or not
#   github_app_installation_id: 89012345
#   github_app_private_key: "..."          # --set-file githubConfigSecret.github_app_private_key=app.pem

# The name that workflows give in `runs-on`, up to 45 characters. Empty: the release's name.
runnerScaleSetName: ""
# Further labels for `runs-on`.
scaleSetLabels: []
# Empty: the default group.
runnerGroup: ""

# Idle runners to keep beside those that have a job. Unset: none.
# minRunners: 0
# The most runners at one time. Unset: no limit.
# maxRunners: 10

# Keep node drains and autoscalers from evicting runners that have a job. Idle ones still go.
protectBusyRunners: false

# The runner's pod. One container must be named `runner`. A list given here replaces the default
# whole, so repeat the name, image and command.
template:
  spec:
    containers:
      - name: runner
        image: ghcr.io/actions/actions-runner:latest
        command: [/home/runner/run.sh]

# How a job's containers run. A mode adds variables, mounts and volumes to the template, which wins
# wherever it has one of the same name.
containerMode:
  # Empty: jobs have no containers of their own.
  # dind: a privileged Docker daemon in the runner's pod.
  # kubernetes: pods beside the runner's, which share a volume with it.
  # kubernetes-novolume: the same, copying files in place of sharing a volume.
  type: ""

  # For dind.
  dind:
    image: docker:dind
    # The daemon's whole command line. Empty: the one that the runner expects.
    args: []
    # Added to it, such as --mtu=1400 or --registry-mirror=URL.
    extraArgs: []
    resources: {}
    env: []
    volumeMounts: []
    # For the init container that copies the runner's tools to where the daemon sees them.
    initResources: {}
    # Whether the daemon is an init container that keeps running. Unset: as ARC decides, which is
    # yes from Kubernetes 1.29 unless the server's minor version ends in `+`.
    # nativeSidecar: true

  # For kubernetes: the claim for each runner's work volume, unless the template has a volume `work`.
  # Unset: 1Gi of the default storage class.
  # kubernetesModeWorkVolumeClaim:
  #   accessModes: [ReadWriteOnce]
  #   storageClassName: standard
  #   resources: {requests: {storage: 1Gi}}

  # For both kubernetes modes: further rules of the runner's Role.
  kubernetesModeAdditionalRoleRules: []

# For the controller's and the runners' traffic to GitHub.
proxy: {}
#  https:
#    url: http://proxy.example.com:3128
#    credentialSecretRef: proxy-credentials   # a Secret with `username` and `password`
#  noProxy: [.example.com, 10.0.0.0/8]

# A private CA that the controller trusts, and the runners too if runnerMountPath is set.
githubServerTLS: {}
#  certificateFrom:
#    configMapKeyRef: {name: site-ca, key: ca.crt}
#  runnerMountPath: /usr/local/share/ca-certificates

# Rendered as the scale set's vaultConfig. githubConfigSecret then names a secret of the vault.
# The controller's `vaults` value has to bind this url and certificatePath to this namespace.
keyVault: {}
#  type: azure_key_vault
#  azureKeyVault: {url: "...", tenantId: "...", clientId: "...", certificatePath: "..."}

# Rendered as the scale set's listenerMetrics: job metrics and their labels.
listenerMetrics: {}

# The controller's account, which gets a Role in this namespace. Empty: the controller is looked
# up in the cluster, and where that finds none, as under Argo CD, it is paddock-system/paddock.
controllerServiceAccount:
  namespace: ""
  name: ""

# For every object. Paddock's own settings for a scale set are annotations that start `paddock/`.
labels: {}
annotations: {}

# `labels` and `annotations` for single objects: autoscalingRunnerSet, githubConfigSecret,
# managerRole, managerRoleBinding, noPermissionServiceAccount, kubernetesModeServiceAccount,
# kubernetesModeRole and kubernetesModeRoleBinding; and for what the controller makes:
# autoscalingListener, ephemeralRunnerSet, ephemeralRunner and ephemeralRunnerConfigSecret.
resourceMeta: {}

namespaceOverride: ""
