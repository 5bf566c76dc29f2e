//! The labels, annotations and finalizers that Paddock reads or writes. Most are ARC's.

/// Ties a child to its scale set. Owner references cannot: foreground deletion strips them.
pub const SCALE_SET_UID: &str = "paddock/scale-set-uid";
pub const SCALE_SET_NAME: &str = "actions.github.com/scale-set-name";
pub const SCALE_SET_NAMESPACE: &str = "actions.github.com/scale-set-namespace";
pub const ENTERPRISE: &str = "actions.github.com/enterprise";
pub const ORGANIZATION: &str = "actions.github.com/organization";
pub const REPOSITORY: &str = "actions.github.com/repository";
pub const COMPONENT: &str = "app.kubernetes.io/component";
pub const PART_OF: &str = "app.kubernetes.io/part-of";
pub const RUNNER_POD: &str = "actions-ephemeral-runner";
pub const POD_TEMPLATE_HASH: &str = "pod-template-hash";
/// Set by the container hooks on what they create for a job; its value is the runner's name.
pub const HOOK_OWNER: &str = "runner-pod";

/// On a pod, so that the registration is known without a status write.
pub const RUNNER_ID: &str = "paddock/runner-id";
/// On a child: the keys that Paddock set, so that it removes those and no others.
pub const MANAGED_KEYS: &str = "paddock/managed-keys";
/// On a child: the scale set's name in full, which a label cannot always hold.
pub const OWNER_NAME: &str = "paddock/scale-set";
pub const GITHUB_ID: &str = "runner-scale-set-id";
pub const GITHUB_GROUP: &str = "actions.github.com/runner-group-name";
pub const GITHUB_NAME: &str = "actions.github.com/runner-scale-set-name";

/// Every runner set's second owner. Every namespace has this ServiceAccount, no GitOps tool prunes it, and the
/// controller can read it without further rights.
pub const ANCHOR_ACCOUNT: &str = "default";

pub const SCALE_SET_FINALIZER: &str = "autoscalingrunnerset.actions.github.com/finalizer";
pub const LISTENER_FINALIZER: &str = "autoscalinglistener.actions.github.com/finalizer";
pub const RUNNER_FINALIZER: &str = "ephemeralrunner.actions.github.com/finalizer";
/// Set by the scale set charts on what the controller needs until cleanup ends.
pub const HELD_FINALIZER: &str = "actions.github.com/cleanup-protection";

/// Whether a finalizer on one of the four resources is the controller's to remove.
pub fn is_controller_finalizer(finalizer: &str) -> bool {
    finalizer.split_once('/').is_some_and(|(domain, _)| domain.ends_with(".actions.github.com"))
}
