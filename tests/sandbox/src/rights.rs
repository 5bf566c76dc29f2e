//! The rights under which the controller must work.

use crate::Rule;

const RBAC: &str = "rbac.authorization.k8s.io";

const fn core(resources: &'static [&'static str], verbs: &'static [&'static str]) -> Rule {
    Rule { group: "", resources, verbs }
}

/// All that the controller may do cluster-wide: nothing on Secrets, and no write on pods.
pub const CLUSTER_RIGHTS: &[Rule] = &[
    Rule {
        group: "actions.github.com",
        resources: &["autoscalingrunnersets", "autoscalinglisteners", "ephemeralrunnersets", "ephemeralrunners"],
        verbs: &["create", "delete", "get", "list", "patch", "update", "watch"],
    },
    Rule {
        group: "actions.github.com",
        resources: &[
            "autoscalingrunnersets/status",
            "autoscalinglisteners/status",
            "ephemeralrunnersets/status",
            "ephemeralrunners/status",
        ],
        verbs: &["get", "patch", "update"],
    },
    core(&["pods", "namespaces", "serviceaccounts"], &["list", "watch"]),
    Rule { group: RBAC, resources: &["roles", "rolebindings"], verbs: &["list", "watch"] },
    Rule { group: RBAC, resources: &["roles"], verbs: &["patch"] },
    core(&["events"], &["create", "patch"]),
    Rule { group: "events.k8s.io", resources: &["events"], verbs: &["create", "patch"] },
];

/// The Role that a scale set's chart gives the controller in its namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManagerRole {
    /// Exactly what ARC's chart renders by default.
    Arc,
    /// ARC's, plus watching Secrets, reading and watching ConfigMaps, and patching pods.
    Watching,
}

impl ManagerRole {
    pub fn rules(self) -> Vec<Rule> {
        let mut rules = vec![
            core(&["pods"], &["create", "delete", "get"]),
            core(&["pods/status"], &["get"]),
            core(&["secrets", "serviceaccounts"], &["create", "delete", "get", "list", "patch", "update"]),
            Rule {
                group: RBAC,
                resources: &["rolebindings", "roles"],
                verbs: &["create", "delete", "get", "patch", "update"],
            },
        ];
        if self == Self::Watching {
            rules.extend([
                core(&["secrets"], &["watch"]),
                core(&["configmaps"], &["get", "list", "watch"]),
                core(&["pods"], &["patch"]),
            ]);
        }
        rules
    }
}
