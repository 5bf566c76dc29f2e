//! Runner groups and scale sets.

use serde_json::{Value, json};

use crate::{
    Client, Error, ErrorKind, Statistics,
    client::{Call, unless_gone},
    json::Object,
    operation::Operation,
};

pub(crate) const SCALE_SETS: &str = "_apis/runtime/runnerscalesets";

/// The group of a scale set that names none.
pub const DEFAULT_RUNNER_GROUP_ID: i64 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunnerGroup {
    pub id: i64,
    pub name: String,
    pub is_default: bool,
}

/// What a scale set should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleSetSpec {
    pub name: String,
    pub runner_group_id: i64,
    /// Labels beside the name, which is always one. Older Enterprise Servers drop them in silence.
    pub labels: Vec<String>,
}

/// GitHub's record of a scale set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleSet {
    pub id: i64,
    pub name: String,
    pub runner_group_id: i64,
    pub runner_group_name: String,
    /// All its labels, the name included.
    pub labels: Vec<String>,
    pub statistics: Option<Statistics>,
}

impl RunnerGroup {
    fn decode(group: Object<'_>) -> Option<Self> {
        Some(Self { id: group.id("id")?, name: group.string("name"), is_default: group.flag("isDefaultGroup") })
    }
}

impl ScaleSetSpec {
    /// The name, then each other label once. GitHub compares labels without case.
    fn all_labels(&self) -> Vec<&str> {
        let mut labels = vec![self.name.as_str()];
        for label in &self.labels {
            if !labels.iter().any(|known| known.eq_ignore_ascii_case(label)) {
                labels.push(label);
            }
        }
        labels
    }

    fn encode(&self) -> Value {
        let labels: Vec<_> = self.all_labels().iter().map(|name| json!({ "type": "System", "name": name })).collect();
        json!({
            "name": self.name,
            "runnerGroupId": self.runner_group_id,
            "labels": labels,
            // A runner that updated itself would do so for every job.
            "RunnerSetting": { "disableUpdate": true },
        })
    }
}

impl ScaleSet {
    /// Whether name, group and labels are as wanted, ignoring case and order.
    pub fn matches(&self, spec: &ScaleSetSpec) -> bool {
        let wanted = spec.all_labels();
        self.name.eq_ignore_ascii_case(&spec.name)
            && self.runner_group_id == spec.runner_group_id
            && self.labels.len() == wanted.len()
            && wanted.iter().all(|label| self.labels.iter().any(|held| held.eq_ignore_ascii_case(label)))
    }

    fn decode(set: Object<'_>) -> Option<Self> {
        let labels = set.items("labels").iter().filter_map(|label| Object::new(label)?.text("name"));
        Some(Self {
            id: set.id("id")?,
            name: set.string("name"),
            runner_group_id: set.id("runnerGroupId").unwrap_or(DEFAULT_RUNNER_GROUP_ID),
            runner_group_name: set.string("runnerGroupName"),
            labels: labels.map(str::to_owned).collect(),
            statistics: Statistics::within(set),
        })
    }
}

impl Client {
    /// Fails with [`ErrorKind::NotFound`] if there is no group of that name.
    pub async fn runner_group(&self, name: &str) -> Result<RunnerGroup, Error> {
        let query = [("groupName", name)];
        let reply =
            self.call(Call::new(Operation::FindRunnerGroup, "_apis/runtime/runnergroups/").query(&query)).await?;
        reply.decode_match(RunnerGroup::decode)?.ok_or_else(|| {
            let explanation = format!(
                "GitHub has no runner group {name:?} at {}; create it there, or correct runnerGroup",
                self.config_url()
            );
            reply.error(ErrorKind::NotFound, explanation)
        })
    }

    pub async fn find_scale_set(&self, runner_group_id: i64, name: &str) -> Result<Option<ScaleSet>, Error> {
        let query = [("runnerGroupId", &*runner_group_id.to_string()), ("name", name)];
        self.call(Call::new(Operation::FindScaleSet, SCALE_SETS).query(&query)).await?.decode_match(ScaleSet::decode)
    }

    pub async fn get_scale_set(&self, id: i64) -> Result<Option<ScaleSet>, Error> {
        let result = self.call(Call::new(Operation::GetScaleSet, format!("{SCALE_SETS}/{id}"))).await;
        unless_gone(result, &[ErrorKind::ScaleSetGone])?.map(|reply| reply.decode(ScaleSet::decode)).transpose()
    }

    /// Is not repeated once sent: after a failure, look for the scale set before trying again.
    pub async fn create_scale_set(&self, spec: &ScaleSetSpec) -> Result<ScaleSet, Error> {
        self.call(Call::new(Operation::CreateScaleSet, SCALE_SETS).body(spec.encode())).await?.decode(ScaleSet::decode)
    }

    /// Sets name, group and labels.
    pub async fn update_scale_set(&self, id: i64, spec: &ScaleSetSpec) -> Result<ScaleSet, Error> {
        let call = Call::new(Operation::UpdateScaleSet, format!("{SCALE_SETS}/{id}")).body(spec.encode());
        self.call(call).await?.decode(ScaleSet::decode)
    }

    /// Succeeds also if the scale set is already gone.
    pub async fn delete_scale_set(&self, id: i64) -> Result<(), Error> {
        let result = self.call(Call::new(Operation::DeleteScaleSet, format!("{SCALE_SETS}/{id}"))).await;
        unless_gone(result, &[ErrorKind::ScaleSetGone]).map(drop)
    }
}
