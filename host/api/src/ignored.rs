//! The fields of a scale set's spec that are accepted, for ARC's sake, and have no effect.

use crate::scale_set::ScaleSetSpec;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoredField {
    /// Such as `spec.listenerTemplate`.
    pub path: String,
    pub reason: &'static str,
}

impl ScaleSetSpec {
    /// Those that this spec sets.
    pub fn ignored_fields(&self) -> Vec<IgnoredField> {
        const IN_PROCESS: &str = "the listener runs inside the controller";
        let template = |part: &str| self.template.0.get(part);
        let restart_policy = template("spec").and_then(|spec| spec["restartPolicy"].as_str());
        let fixed = [
            ("listenerTemplate", !self.listener_template.is_empty(), IN_PROCESS),
            ("listenerServiceAccountMetadata", !self.listener_service_account_metadata.is_empty(), IN_PROCESS),
            ("listenerRoleMetadata", !self.listener_role_metadata.is_empty(), IN_PROCESS),
            ("listenerRoleBindingMetadata", !self.listener_role_binding_metadata.is_empty(), IN_PROCESS),
            ("listenerConfigSecretMetadata", !self.listener_config_secret_metadata.is_empty(), IN_PROCESS),
            (
                "template.spec.restartPolicy",
                restart_policy.is_some_and(|policy| policy != "Never"),
                "a runner's registration works once, so its pod never restarts",
            ),
        ];
        let of_metadata = ["name", "namespace", "finalizers"]
            .into_iter()
            .filter(|key| template("metadata").is_some_and(|metadata| !metadata[key].is_null()))
            .map(|key| (format!("template.metadata.{key}"), "a pod takes only labels and annotations from there"));
        let set = fixed.into_iter().filter(|(_, set, _)| *set).map(|(field, _, reason)| (field.to_owned(), reason));
        set.chain(of_metadata).map(|(field, reason)| IgnoredField { path: format!("spec.{field}"), reason }).collect()
    }
}

impl std::fmt::Display for IgnoredField {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} has no effect: {}.", self.path, self.reason)
    }
}
