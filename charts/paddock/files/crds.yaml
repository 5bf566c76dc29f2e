---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: autoscalingrunnersets.actions.github.com
spec:
  group: actions.github.com
  names:
    categories:
    - paddock
    kind: AutoscalingRunnerSet
    listKind: AutoscalingRunnerSetList
    plural: autoscalingrunnersets
    singular: autoscalingrunnerset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .spec.minRunners
      name: Min
      type: integer
    - jsonPath: .spec.maxRunners
      name: Max
      type: integer
    - jsonPath: .status.assignedJobs
      name: Jobs
      type: integer
    - jsonPath: .status.waitingJobs
      name: Waiting
      type: integer
    - jsonPath: .status.currentRunners
      name: Runners
      type: integer
    - jsonPath: .status.pendingEphemeralRunners
      name: Pending
      type: integer
    - jsonPath: .status.busyRunners
      name: Busy
      type: integer
    - jsonPath: .spec.githubConfigUrl
      name: URL
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].message
      name: Warning
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A pool of single-use GitHub Actions runners that grows and shrinks with its
          jobs.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              autoscalingListener:
                description: Labels and annotations for the AutoscalingListener.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              ephemeralRunnerConfigSecretMetadata:
                description: Labels and annotations for each runner's Secret.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              ephemeralRunnerMetadata:
                description: Labels and annotations for each EphemeralRunner and its pod.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              ephemeralRunnerSetMetadata:
                description: Labels and annotations for each EphemeralRunnerSet.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              githubConfigSecret:
                description: The Secret, in this namespace, that holds a token or a GitHub App's ids and key.
                type: string
              githubConfigUrl:
                description: The repository, organisation or enterprise whose jobs are run.
                type: string
              githubServerTLS:
                description: >-
                  Certificates to trust, besides the system's, when the controller connects to
                  GitHub.
                properties:
                  certificateFrom:
                    properties:
                      configMapKeyRef:
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          optional:
                            type: boolean
                        type: object
                    type: object
                type: object
              listenerConfigSecretMetadata:
                description: "No effect: the listener has no Secret."
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              listenerMetrics:
                description: ARC's choice of job metrics and their labels.
                properties:
                  counters:
                    additionalProperties:
                      properties:
                        buckets:
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                  gauges:
                    additionalProperties:
                      properties:
                        buckets:
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                  histograms:
                    additionalProperties:
                      properties:
                        buckets:
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                type: object
              listenerRoleBindingMetadata:
                description: "No effect: the listener has no RoleBinding."
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              listenerRoleMetadata:
                description: "No effect: the listener has no Role."
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              listenerServiceAccountMetadata:
                description: "No effect: the listener has no ServiceAccount."
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              listenerTemplate:
                description: "No effect: the listener runs inside the controller."
                type: object
                x-kubernetes-preserve-unknown-fields: true
              maxRunners:
                description: The most runners at one time. Unset, no limit.
                format: int64
                minimum: 0
                type: integer
              minRunners:
                description: Idle runners to keep besides those that have a job. Unset, none.
                format: int64
                minimum: 0
                type: integer
              proxy:
                description: The proxy through which the controller and the runners reach GitHub.
                properties:
                  http:
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        type: string
                    type: object
                  https:
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        type: string
                    type: object
                  noProxy:
                    description: Hosts, domains and CIDR ranges that are reached directly.
                    items:
                      type: string
                    type: array
                type: object
              runnerGroup:
                description: The runner group on GitHub. Unset, the default group.
                type: string
              runnerScaleSetLabels:
                description: Further labels that workflows can give in `runs-on`.
                items:
                  type: string
                type: array
              runnerScaleSetName:
                description: >-
                  The name on GitHub, which workflows give in `runs-on`. Unset, this object's
                  name.
                type: string
              template:
                description: The runner's pod template. It needs a container named `runner`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              vaultConfig:
                description: A vault that holds the credentials in place of a Secret.
                properties:
                  azureKeyVault:
                    properties:
                      certificatePath:
                        type: string
                      clientId:
                        type: string
                      tenantId:
                        type: string
                      url:
                        type: string
                    type: object
                  proxy:
                    properties:
                      http:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      https:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      noProxy:
                        description: Hosts, domains and CIDR ranges that are reached directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    type: string
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              assignedJobs:
                description: Jobs that GitHub has assigned to the scale set, waiting or running.
                format: int64
                type: integer
              busyRunners:
                description: Runners that have a job.
                format: int64
                type: integer
              conditions:
                description: Ready, Reconciling, Stalled and Degraded.
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controllerLease:
                description: "`namespace/name` of the Lease that the controller renews while it runs, if it uses one."
                type: string
              credentials:
                description: The credentials that GitHub last accepted.
                properties:
                  expiresAt:
                    description: When the token expires, if GitHub says so.
                    type: string
                  resourceVersion:
                    description: >-
                      The Secret's `metadata.resourceVersion`. Once it is the current one, older
                      credentials can be revoked.
                    type: string
                  secretName:
                    type: string
                type: object
              currentRunners:
                format: int64
                type: integer
              desiredRunners:
                description: The runners that the jobs, the limits and the scaling policies call for.
                format: int64
                type: integer
              failedEphemeralRunners:
                format: int64
                type: integer
              formerScaleSets:
                description: >-
                  Scale sets on GitHub that this object held before an edit, to be removed once
                  their runners are gone.
                items:
                  properties:
                    claimedAt:
                      description: >-
                        When this object first held it. Of two that name one scale set, the earlier
                        holds it.
                      type: string
                    id:
                      description: GitHub's id, which has a meaning only under `url`.
                      format: int64
                      type: integer
                    name:
                      type: string
                    runnerGroup:
                      type: string
                    url:
                      type: string
                  type: object
                type: array
              ignoredFields:
                description: Fields of the spec that are set and have no effect.
                items:
                  type: string
                type: array
              observedGeneration:
                description: >-
                  The generation that the conditions describe; -1 until the controller has seen
                  the object.
                format: int64
                type: integer
              pendingEphemeralRunners:
                format: int64
                type: integer
              phase:
                description: Pending, Running or Outdated.
                type: string
              proxySecret:
                description: The Secret that gives the runners their proxy.
                type: string
              recentFailures:
                description: The last few runners that failed, newest first.
                items:
                  properties:
                    exitCode:
                      format: int32
                      type: integer
                    message:
                      type: string
                    reason:
                      type: string
                    runner:
                      type: string
                    time:
                      type: string
                  type: object
                type: array
              runningEphemeralRunners:
                format: int64
                type: integer
              scaleSet:
                description: The scale set on GitHub that this object holds.
                properties:
                  claimedAt:
                    description: >-
                      When this object first held it. Of two that name one scale set, the earlier
                      holds it.
                    type: string
                  id:
                    description: GitHub's id, which has a meaning only under `url`.
                    format: int64
                    type: integer
                  name:
                    type: string
                  runnerGroup:
                    type: string
                  url:
                    type: string
                type: object
              state:
                description: Set by ARC only, before 0.14.
                type: string
              waitingJobs:
                description: >-
                  Assigned jobs that no runner has taken. GitHub holds back those beyond the
                  capacity, and they are not counted.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: autoscalinglisteners.actions.github.com
spec:
  group: actions.github.com
  names:
    categories:
    - paddock
    kind: AutoscalingListener
    listKind: AutoscalingListenerList
    plural: autoscalinglisteners
    singular: autoscalinglistener
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.autoscalingRunnerSetName
      name: Scale Set
      type: string
    - jsonPath: .spec.githubConfigUrl
      name: URL
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The record of one scale set's listener, which runs inside the controller.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              autoscalingRunnerSetName:
                type: string
              autoscalingRunnerSetNamespace:
                type: string
              configSecretMetadata:
                description: Labels and annotations.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              ephemeralRunnerSetName:
                type: string
              githubConfigSecret:
                description: The Secret, in this namespace, that holds a token or a GitHub App's ids and key.
                type: string
              githubConfigUrl:
                description: The repository, organisation or enterprise whose jobs are run.
                type: string
              githubServerTLS:
                description: >-
                  Certificates to trust, besides the system's, when the controller connects to
                  GitHub.
                properties:
                  certificateFrom:
                    properties:
                      configMapKeyRef:
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          optional:
                            type: boolean
                        type: object
                    type: object
                type: object
              image:
                type: string
              imagePullSecrets:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              maxRunners:
                format: int64
                type: integer
              metrics:
                properties:
                  counters:
                    additionalProperties:
                      properties:
                        buckets:
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                  gauges:
                    additionalProperties:
                      properties:
                        buckets:
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                  histograms:
                    additionalProperties:
                      properties:
                        buckets:
                          items:
                            format: double
                            type: number
                          type: array
                        labels:
                          items:
                            type: string
                          type: array
                      type: object
                    type: object
                type: object
              minRunners:
                format: int64
                type: integer
              proxy:
                description: The proxy through which the controller and the runners reach GitHub.
                properties:
                  http:
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        type: string
                    type: object
                  https:
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        type: string
                    type: object
                  noProxy:
                    description: Hosts, domains and CIDR ranges that are reached directly.
                    items:
                      type: string
                    type: array
                type: object
              roleBindingMetadata:
                description: Labels and annotations.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              roleMetadata:
                description: Labels and annotations.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              runnerScaleSetId:
                format: int64
                type: integer
              serviceAccountMetadata:
                description: Labels and annotations.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              template:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              vaultConfig:
                description: A vault that holds the credentials in place of a Secret.
                properties:
                  azureKeyVault:
                    properties:
                      certificatePath:
                        type: string
                      clientId:
                        type: string
                      tenantId:
                        type: string
                      url:
                        type: string
                    type: object
                  proxy:
                    properties:
                      http:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      https:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      noProxy:
                        description: Hosts, domains and CIDR ranges that are reached directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    type: string
                type: object
            type: object
          status:
            properties:
              decisions:
                description: >-
                  What each policy last decided, from which input, and why. `paddock explain`
                  shows it.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              message:
                type: string
              session:
                description: >-
                  The message session that may be open. GitHub allows one, so a successor closes
                  it first.
                properties:
                  id:
                    type: string
                  scaleSetId:
                    format: int64
                    type: integer
                  url:
                    type: string
                type: object
              state:
                description: >-
                  Listening, Failing, Stopped, or NoController once a controller that holds no
                  Lease has shut down.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralrunnersets.actions.github.com
spec:
  group: actions.github.com
  names:
    categories:
    - paddock
    kind: EphemeralRunnerSet
    listKind: EphemeralRunnerSetList
    plural: ephemeralrunnersets
    singular: ephemeralrunnerset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.actions\.github\.com/scale-set-name
      name: Scale Set
      type: string
    - jsonPath: .spec.revision.number
      name: Revision
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.currentReplicas
      name: Runners
      type: integer
    - jsonPath: .status.pendingEphemeralRunners
      name: Pending
      type: integer
    - jsonPath: .status.runningEphemeralRunners
      name: Running
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One revision of a scale set's runner template.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              ephemeralRunnerMetadata:
                description: Labels and annotations.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              ephemeralRunnerSpec:
                description: One runner, which takes at most one job.
                properties:
                  ephemeralRunnerConfigSecretMetadata:
                    description: Set by ARC only.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  githubConfigSecret:
                    description: The Secret, in this namespace, that holds a token or a GitHub App's ids and key.
                    type: string
                  githubConfigUrl:
                    description: The repository, organisation or enterprise whose jobs are run.
                    type: string
                  githubServerTLS:
                    description: >-
                      Certificates to trust, besides the system's, when the controller connects to
                      GitHub.
                    properties:
                      certificateFrom:
                        properties:
                          configMapKeyRef:
                            properties:
                              key:
                                type: string
                              name:
                                type: string
                              optional:
                                type: boolean
                            type: object
                        type: object
                    type: object
                  metadata:
                    description: The pod template's metadata. Paddock keeps the template on the runner set alone.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  proxy:
                    description: The proxy through which the controller and the runners reach GitHub.
                    properties:
                      http:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      https:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      noProxy:
                        description: Hosts, domains and CIDR ranges that are reached directly.
                        items:
                          type: string
                        type: array
                    type: object
                  proxySecretRef:
                    description: Set by ARC only.
                    type: string
                  runnerScaleSetId:
                    format: int64
                    type: integer
                  spec:
                    description: The pod template's spec. Paddock keeps the template on the runner set alone.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  vaultConfig:
                    description: A vault that holds the credentials in place of a Secret.
                    properties:
                      azureKeyVault:
                        properties:
                          certificatePath:
                            type: string
                          clientId:
                            type: string
                          tenantId:
                            type: string
                          url:
                            type: string
                        type: object
                      proxy:
                        properties:
                          http:
                            properties:
                              credentialSecretRef:
                                description: A Secret with the keys `username` and `password`.
                                type: string
                              url:
                                type: string
                            type: object
                          https:
                            properties:
                              credentialSecretRef:
                                description: A Secret with the keys `username` and `password`.
                                type: string
                              url:
                                type: string
                            type: object
                          noProxy:
                            description: Hosts, domains and CIDR ranges that are reached directly.
                            items:
                              type: string
                            type: array
                        type: object
                      type:
                        type: string
                    type: object
                type: object
              patchID:
                description: Unused, but ARC's schema requires it.
                format: int64
                type: integer
              replicas:
                format: int64
                type: integer
              revision:
                properties:
                  applied:
                    description: >-
                      Digests of the inputs that this revision reflects. The rollout hook is asked
                      about what differs.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: By the key of each annotation of the scale set.
                        type: object
                      ca:
                        type: string
                      credentials:
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: By the key of each label of the scale set.
                        type: object
                      maxRunners:
                        format: int64
                        type: integer
                      minRunners:
                        format: int64
                        type: integer
                      proxy:
                        type: string
                      references:
                        additionalProperties:
                          type: string
                        description: >-
                          By `Kind/name` of each readable Secret and ConfigMap that the template refers
                          to.
                        type: object
                      template:
                        type: string
                    type: object
                  decided:
                    description: What the labels and naming hooks decided. It stands for as long as they fail.
                    properties:
                      marks:
                        properties:
                          listener:
                            description: Labels and annotations.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          pod:
                            description: Labels and annotations.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          runner:
                            description: Labels and annotations.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          runnerSet:
                            description: Labels and annotations.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                          secret:
                            description: Labels and annotations.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                        type: object
                      names:
                        properties:
                          listener:
                            type: string
                          runner:
                            type: string
                          runnerSet:
                            type: string
                        type: object
                    type: object
                  number:
                    description: New runners come from the runner set with the highest number.
                    format: int64
                    type: integer
                  replaceBatch:
                    description: How many idle runners of earlier revisions are replaced at once. Unset, all.
                    format: int64
                    type: integer
                type: object
            type: object
          status:
            properties:
              currentReplicas:
                format: int64
                type: integer
              failedEphemeralRunners:
                format: int64
                type: integer
              pendingEphemeralRunners:
                format: int64
                type: integer
              phase:
                description: >-
                  Running, Outdated, or Superseded while the runners of an earlier revision
                  finish.
                type: string
              runningEphemeralRunners:
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ephemeralrunners.actions.github.com
spec:
  group: actions.github.com
  names:
    categories:
    - paddock
    kind: EphemeralRunner
    listKind: EphemeralRunnerList
    plural: ephemeralrunners
    singular: ephemeralrunner
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.actions\.github\.com/scale-set-name
      name: Scale Set
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.jobRepositoryName
      name: Repository
      type: string
    - jsonPath: .status.jobDisplayName
      name: Job
      type: string
    - jsonPath: .status.workflowRunId
      name: Run
      type: integer
    - jsonPath: .status.runnerId
      name: Runner ID
      priority: 1
      type: integer
    - jsonPath: .status.jobWorkflowRef
      name: Workflow
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One runner, which takes at most one job.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              ephemeralRunnerConfigSecretMetadata:
                description: Set by ARC only.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              githubConfigSecret:
                description: The Secret, in this namespace, that holds a token or a GitHub App's ids and key.
                type: string
              githubConfigUrl:
                description: The repository, organisation or enterprise whose jobs are run.
                type: string
              githubServerTLS:
                description: >-
                  Certificates to trust, besides the system's, when the controller connects to
                  GitHub.
                properties:
                  certificateFrom:
                    properties:
                      configMapKeyRef:
                        properties:
                          key:
                            type: string
                          name:
                            type: string
                          optional:
                            type: boolean
                        type: object
                    type: object
                type: object
              metadata:
                description: The pod template's metadata. Paddock keeps the template on the runner set alone.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              proxy:
                description: The proxy through which the controller and the runners reach GitHub.
                properties:
                  http:
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        type: string
                    type: object
                  https:
                    properties:
                      credentialSecretRef:
                        description: A Secret with the keys `username` and `password`.
                        type: string
                      url:
                        type: string
                    type: object
                  noProxy:
                    description: Hosts, domains and CIDR ranges that are reached directly.
                    items:
                      type: string
                    type: array
                type: object
              proxySecretRef:
                description: Set by ARC only.
                type: string
              runnerScaleSetId:
                format: int64
                type: integer
              spec:
                description: The pod template's spec. Paddock keeps the template on the runner set alone.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              vaultConfig:
                description: A vault that holds the credentials in place of a Secret.
                properties:
                  azureKeyVault:
                    properties:
                      certificatePath:
                        type: string
                      clientId:
                        type: string
                      tenantId:
                        type: string
                      url:
                        type: string
                    type: object
                  proxy:
                    properties:
                      http:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      https:
                        properties:
                          credentialSecretRef:
                            description: A Secret with the keys `username` and `password`.
                            type: string
                          url:
                            type: string
                        type: object
                      noProxy:
                        description: Hosts, domains and CIDR ranges that are reached directly.
                        items:
                          type: string
                        type: array
                    type: object
                  type:
                    type: string
                type: object
            type: object
          status:
            properties:
              failures:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: "Set by ARC only: `true` for each failed pod before 0.12, and a time since."
                type: object
              jobDisplayName:
                type: string
              jobEventName:
                type: string
              jobId:
                type: string
              jobRepositoryName:
                type: string
              jobRequestId:
                format: int64
                type: integer
              jobWorkflowRef:
                type: string
              message:
                type: string
              phase:
                description: Pending or Running.
                type: string
              ready:
                type: boolean
              reason:
                description: Why the pod has not started.
                type: string
              runnerId:
                format: int64
                type: integer
              runnerJITConfig:
                description: Set by ARC only, before 0.13. It is a credential, which Paddock never reads.
                type: string
              runnerName:
                type: string
              workflowRunId:
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
