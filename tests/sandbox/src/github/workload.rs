//! The jobs that a test asks for.

use std::time::Duration;

/// Describes jobs for [`GitHub::queue`](super::GitHub::queue).
#[derive(Clone, Debug)]
pub struct Workload {
    pub(super) owner: String,
    pub(super) runs_on: String,
    pub(super) group: Option<u64>,
    pub(super) duration: Option<Duration>,
    pub(super) repository: String,
    pub(super) display_name: String,
}

impl Workload {
    /// Jobs for the scale set of `owner` with this name or label. They run until released.
    pub fn new(owner: &str, runs_on: &str) -> Self {
        let owner = owner.to_lowercase();
        let repository = match owner.split_once('/') {
            Some(("enterprises", name)) => format!("{name}/app"),
            Some(_) => owner.clone(),
            None => format!("{owner}/app"),
        };
        Self {
            owner,
            runs_on: runs_on.to_owned(),
            group: None,
            duration: None,
            repository,
            display_name: "build".to_owned(),
        }
    }

    /// Each job ends by itself this long after it starts.
    #[must_use]
    pub fn lasting(self, duration: Duration) -> Self {
        Self { duration: Some(duration), ..self }
    }

    /// Only a scale set in this runner group takes the jobs.
    #[must_use]
    pub fn in_group(self, group_id: u64) -> Self {
        Self { group: Some(group_id), ..self }
    }

    /// The repository that the jobs report, as `owner/name`.
    #[must_use]
    pub fn repository(self, repository: &str) -> Self {
        Self { repository: repository.to_owned(), ..self }
    }

    #[must_use]
    pub fn display_name(self, name: &str) -> Self {
        Self { display_name: name.to_owned(), ..self }
    }
}
