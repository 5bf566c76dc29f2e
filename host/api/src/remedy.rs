//! What a person can do about each reason that appears in a status. Events and `paddock status` share the words.

/// For the reason of a runner whose pod has not started, which is mostly the kubelet's or the scheduler's.
pub fn of_pod(reason: &str) -> &'static str {
    match reason {
        "Unschedulable" => {
            "Add nodes, or relax the resource requests, node selector, affinity or tolerations in spec.template."
        }
        "SchedulingGated" => "Look at the queue or controller that holds the pods' scheduling gates.",
        "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
            "Check the image's name and the imagePullSecrets in spec.template, and that nodes reach the registry."
        }
        "CreateContainerConfigError" => "Create the Secret or ConfigMap that spec.template refers to, or correct it.",
        "PodRefused" => "Look at the namespace's quotas and admission rules.",
        _ => "Run kubectl describe on one of the pods for its Events, and correct spec.template.",
    }
}

/// For the reason of a condition.
pub fn of_condition(reason: &str) -> &'static str {
    unsaid(reason).unwrap_or(match reason {
        "InvalidSpec" | "InvalidTemplate" | "InvalidAnnotation" => "Correct the scale set, or its chart's values.",
        "CredentialsRefused" | "InvalidCredentials" | "CredentialsExpiring" => {
            "Store working credentials where spec.githubConfigSecret points. They take effect without a restart."
        }
        "SecretNotFound" | "ConfigMapNotFound" => "Create it. Paddock notices within 30 seconds.",
        "Forbidden" => "Give the controller the right that is named, or make the template meet the admission rule.",
        "QuotaExceeded" => "Raise the ResourceQuota, or lower the template's requests or spec.maxRunners.",
        "UnknownRunnerGroup" => "Create the group on GitHub, or correct spec.runnerGroup.",
        "ScaleSetInUse" => "Leave one AutoscalingRunnerSet for each scale set on GitHub.",
        "HostNotAllowed" | "VaultNotAllowed" => "Correct the scale set, or ask the controller's operator to allow it.",
        "VaultRefused" | "InvalidVaultCertificate" => {
            "Check the application's certificate, and that it may read the vault's secrets."
        }
        "VaultUnavailable" => "Check the controller's way to the vault: DNS, spec.vaultConfig.proxy and its firewall.",
        "ScaleSetGone" => "Wait: Paddock registers it again.",
        "SessionConflict" => "Stop the other listener, which may be ARC's or another cluster's.",
        "RateLimited" => "Wait for the limit to reset. A GitHub App of its own gives a scale set more.",
        "RegistrationLimit" => "Wait, or ask GitHub for a higher limit and raise --registration-limit.",
        "GitHubUnavailable" => "Check GitHub's status, and the controller's way there: DNS, proxy and CA.",
        "RunnerOutdated" => "Use a current runner image. A new template is tried at once.",
        "PodsNotStarting" => of_pod(""),
        "Progressing" => "Wait a few seconds.",
        "Deleting" => "Wait for the deletion to end. If its controller is gone, run paddock cleanup.",
        _ => "Act on the message. The controller's log has more.",
    })
}

/// The remedy of a condition whose message quotes another's words, and so has none of its own.
pub fn unsaid(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "RunnersFailing" => "Read a runner pod's log as it starts, and check the image and command in spec.template.",
        "PolicyFailed" => "Run paddock explain on the scale set, then mend the policy or set failurePolicy: Ignore.",
        "PolicyRefused" => "Correct the policy config or its modules. They are reloaded without a restart.",
        "KubernetesThrottling" => "If it lasts, give the controller's priority level a queue, or more shares.",
        "KubernetesUnavailable" => "Check the API server, and any admission webhook for pods.",
        _ => return None,
    })
}
