//! AutoscalingRunnerSet: what the user declares, and what Paddock reports about it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Resource, connection::Connection, crds::Opaque, meta::Marks};

/// How long before a token expires people are warned of it.
pub const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(7 * 24);

pub type ScaleSet = Resource<ScaleSetSpec, ScaleSetStatus>;

/// A pool of single-use GitHub Actions runners that grows and shrinks with its jobs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleSetSpec {
    #[serde(flatten)]
    pub connection: Connection,
    /// The runner group on GitHub. Unset, the default group.
    pub runner_group: String,
    /// The name on GitHub, which workflows give in `runs-on`. Unset, this object's name.
    pub runner_scale_set_name: String,
    /// Further labels that workflows can give in `runs-on`.
    pub runner_scale_set_labels: Vec<String>,
    /// Idle runners to keep besides those that have a job. Unset, none.
    #[schemars(range(min = 0))]
    pub min_runners: Option<i64>,
    /// The most runners at one time. Unset, no limit.
    #[schemars(range(min = 0))]
    pub max_runners: Option<i64>,
    /// The runner's pod template. It needs a container named `runner`.
    pub template: Opaque,
    /// Labels and annotations for the AutoscalingListener.
    #[serde(deserialize_with = "null_as_empty")]
    pub autoscaling_listener: Marks,
    /// Labels and annotations for each EphemeralRunnerSet.
    #[serde(deserialize_with = "null_as_empty")]
    pub ephemeral_runner_set_metadata: Marks,
    /// Labels and annotations for each EphemeralRunner and its pod.
    #[serde(deserialize_with = "null_as_empty")]
    pub ephemeral_runner_metadata: Marks,
    /// Labels and annotations for each runner's Secret.
    #[serde(deserialize_with = "null_as_empty")]
    pub ephemeral_runner_config_secret_metadata: Marks,
    /// ARC's choice of job metrics and their labels.
    pub listener_metrics: Option<ListenerMetrics>,
    /// No effect: the listener runs inside the controller.
    pub listener_template: Opaque,
    /// No effect: the listener has no ServiceAccount.
    #[serde(deserialize_with = "null_as_empty")]
    pub listener_service_account_metadata: Marks,
    /// No effect: the listener has no Role.
    #[serde(deserialize_with = "null_as_empty")]
    pub listener_role_metadata: Marks,
    /// No effect: the listener has no RoleBinding.
    #[serde(deserialize_with = "null_as_empty")]
    pub listener_role_binding_metadata: Marks,
    /// No effect: the listener has no Secret.
    #[serde(deserialize_with = "null_as_empty")]
    pub listener_config_secret_metadata: Marks,
}

fn null_as_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Marks, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListenerMetrics {
    pub counters: BTreeMap<String, Metric>,
    pub gauges: BTreeMap<String, Metric>,
    pub histograms: BTreeMap<String, Metric>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Metric {
    pub labels: Vec<String>,
    pub buckets: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleSetStatus {
    /// The generation that the conditions describe; -1 until the controller has seen the object.
    pub observed_generation: i64,
    /// Ready, Reconciling, Stalled and Degraded.
    pub conditions: Vec<Condition>,
    /// Pending, Running or Outdated.
    pub phase: String,
    pub current_runners: i64,
    /// The runners that the jobs, the limits and the scaling policies call for.
    pub desired_runners: i64,
    /// Runners that have a job.
    pub busy_runners: i64,
    /// Jobs that GitHub has assigned to the scale set, waiting or running.
    pub assigned_jobs: i64,
    /// Assigned jobs that no runner has taken. GitHub holds back those beyond the capacity, and they are not counted.
    pub waiting_jobs: i64,
    #[serde(flatten)]
    pub counts: RunnerCounts,
    /// The scale set on GitHub that this object holds.
    pub scale_set: Option<Registration>,
    /// Scale sets on GitHub that this object held before an edit, to be removed once their runners are gone.
    pub former_scale_sets: Vec<Registration>,
    /// The credentials that GitHub last accepted.
    pub credentials: Option<AcceptedCredentials>,
    /// The Secret that gives the runners their proxy.
    pub proxy_secret: Option<String>,
    /// The last few runners that failed, newest first.
    pub recent_failures: Vec<RunnerFailure>,
    /// Fields of the spec that are set and have no effect.
    pub ignored_fields: Vec<String>,
    /// `namespace/name` of the Lease that the controller renews while it runs, if it uses one.
    pub controller_lease: Option<String>,
}

/// The fields that only ARC's scale sets have, kept in the schema so that its objects stay whole.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct ArcScaleSetStatusFields {
    /// Set by ARC only, before 0.14.
    state: String,
}

impl ScaleSetStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerCounts {
    pub pending_ephemeral_runners: i64,
    pub running_ephemeral_runners: i64,
    pub failed_ephemeral_runners: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    /// True or False.
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    #[schemars(with = "String")]
    pub last_transition_time: Timestamp,
}

impl Condition {
    pub const READY: &str = "Ready";
    pub const RECONCILING: &str = "Reconciling";
    pub const STALLED: &str = "Stalled";
    pub const DEGRADED: &str = "Degraded";

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// Whether a `Degraded` condition with this reason keeps no job from a runner.
    pub fn is_advisory(reason: &str) -> bool {
        matches!(reason, "InvalidAnnotation" | "CredentialsExpiring" | "PolicyFailed" | "PolicyRefused")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Registration {
    /// GitHub's id, which has a meaning only under `url`.
    pub id: i64,
    pub url: String,
    pub name: String,
    pub runner_group: String,
    /// When this object first held it. Of two that name one scale set, the earlier holds it.
    #[schemars(with = "String")]
    pub claimed_at: Timestamp,
}

impl Registration {
    /// Whether this is the scale set with that id under that URL, however the URL is spelled.
    pub fn is(&self, url: &str, id: i64) -> bool {
        self.id == id && (self.url == url || self.is_under(url))
    }

    pub fn is_under(&self, url: &str) -> bool {
        let identity = |url: &str| url.parse::<crate::ConfigUrl>().ok().map(|url| url.identity());
        identity(&self.url).is_some_and(|own| Some(own) == identity(url))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AcceptedCredentials {
    pub secret_name: String,
    /// The Secret's `metadata.resourceVersion`. Once it is the current one, older credentials can be revoked.
    pub resource_version: String,
    /// When the token expires, if GitHub says so.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunnerFailure {
    pub runner: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub reason: String,
    pub message: String,
    pub exit_code: Option<i32>,
}
