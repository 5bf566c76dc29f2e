//! The policies' answers. `None` stands for a hook that failed or was not asked.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use paddock_api::{
    Packed,
    meta::Marks,
    runner_set::{ChildMarks, ChildNames},
};

use crate::{Problem, Step};

#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub names: Option<ChildNames>,
    pub marks: Option<ChildMarks>,
    /// The pod's marks, by runner, for each of [`crate::Survey::started_jobs`].
    pub job_marks: BTreeMap<String, Marks>,
    pub rollout: Option<Rollout>,
    pub scaling: Option<Scaling>,
    pub deletion: Option<Deletion>,
    /// What went wrong with the policies.
    pub problems: Vec<Problem>,
    /// The records to keep on the listener.
    pub records: Arc<[Packed]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rollout {
    pub action: RolloutAction,
    pub reconnect: bool,
    /// The action is held until then.
    pub wait_until: Option<Timestamp>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RolloutAction {
    /// A changed template stays unused.
    Nothing,
    /// New runners use the change; existing ones stay.
    Patch,
    /// As `Patch`, and idle runners are replaced, at most `batch` at once.
    Replace { batch: Option<u32> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scaling {
    pub spare: u32,
    pub capacity: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deletion {
    pub order: Vec<Step>,
    /// Counted from the start of deletion. Past it, running jobs are ended.
    pub drain_deadline: Option<SignedDuration>,
    pub keep_on_github: bool,
}
