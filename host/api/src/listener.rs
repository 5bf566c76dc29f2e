//! AutoscalingListener: the record of a listener that runs inside the controller.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Packed, Resource, connection::Connection, crds::Opaque, meta::Marks, scale_set::ListenerMetrics};

pub type Listener = Resource<ListenerSpec, ListenerStatus>;

/// The record of one scale set's listener, which runs inside the controller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerSpec {
    #[serde(flatten)]
    pub connection: Connection,
    pub autoscaling_runner_set_namespace: String,
    pub autoscaling_runner_set_name: String,
    pub ephemeral_runner_set_name: String,
    pub runner_scale_set_id: i64,
    pub min_runners: i64,
    pub max_runners: i64,
}

/// The fields that only ARC's listeners have, kept in the schema so that its objects stay whole.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct ArcListenerFields {
    image: String,
    image_pull_secrets: Vec<Opaque>,
    metrics: ListenerMetrics,
    template: Opaque,
    config_secret_metadata: Marks,
    service_account_metadata: Marks,
    role_metadata: Marks,
    role_binding_metadata: Marks,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ListenerStatus {
    /// Listening, Failing, Stopped, or NoController once a controller that holds no Lease has shut down.
    pub state: String,
    pub message: String,
    /// The message session that may be open. GitHub allows one, so a successor closes it first.
    pub session: Option<SessionRecord>,
    /// What each policy last decided, from which input, and why. `paddock explain` shows it.
    pub decisions: Vec<Packed>,
}

impl ListenerStatus {
    pub const LISTENING: &str = "Listening";
    pub const FAILING: &str = "Failing";
    pub const STOPPED: &str = "Stopped";
    pub const UNATTENDED: &str = "NoController";
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionRecord {
    pub id: String,
    pub url: String,
    pub scale_set_id: i64,
}
