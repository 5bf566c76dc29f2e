//! What a driver can tell of a deletion: beforehand, and to a witness as it goes.

use paddock_api::{keys, scale_set::Registration};
use paddock_plan::{Notice, Observed, Plan, Step, Survey};

use super::Driver;

pub(crate) enum News {
    Notice(Notice),
    WaitingFor {
        what: String,
        /// Nothing more can be done until a job ends.
        only_jobs: bool,
    },
    Finished,
}

impl News {
    pub(super) fn of(survey: &Survey<'_>, plan: &Plan) -> Self {
        let observed = survey.observed;
        let protected = observed.scale_set.metadata.has_finalizer(keys::SCALE_SET_FINALIZER);
        let no_step = survey.steps.as_ref().is_none_or(|steps| steps.remaining.is_empty());
        match plan.waiting_for.clone().filter(|_| protected || !no_step) {
            Some(what) => {
                Self::WaitingFor { what, only_jobs: observed.inputs.settled && survey.all_runners_are_busy() }
            }
            None => Self::Finished,
        }
    }
}

/// A deletion as it would go, from what the cluster holds. GitHub has not been asked.
#[derive(Debug)]
pub struct Preview {
    /// `namespace/name`.
    pub name: String,
    /// The object is gone, and only its children are left.
    pub vanished: bool,
    pub steps: Vec<String>,
    /// Runners that are known to have a job.
    pub busy: u32,
    /// A policy ends the jobs that still run this long into the deletion.
    pub drain_deadline: Option<jiff::SignedDuration>,
    /// What is known to stay on GitHub, and why.
    pub stays: Vec<String>,
}

impl Driver {
    /// Writes nothing. `None` unless the scale set is being deleted, which cannot be undone.
    pub(crate) async fn preview(mut self) -> Option<Preview> {
        let place = self.shared.store.place(&self.slot.key.namespace);
        let observed = loop {
            let observed = self.observe(&place).await.filter(Observed::is_deleting)?;
            if observed.inputs.settled {
                break observed;
            }
            self.slot.changed().await;
        };
        let now = self.now();
        let survey = self.memory.survey(&observed, now);
        let held = |object: &_| place.held.get(object).cloned().or_else(|| self.inputs.metadata(object));
        let decided = self.advisor.ask(&survey, place.labels.as_ref(), &held).await.deletion;

        let reason_to_stay = match (&decided, &observed.inputs.access) {
            (Some(decided), _) if decided.keep_on_github => Some("a policy keeps it".to_owned()),
            (_, None) => Some(match &observed.inputs.problem {
                Some(problem) => format!("there are no credentials: {}", problem.message.trim_end_matches('.')),
                None => "there are no credentials".into(),
            }),
            _ => None,
        };
        let status = &observed.scale_set.status;
        let registered: Vec<String> = status.scale_set.iter().chain(&status.former_scale_sets).map(describe).collect();
        let mut stays = left_by_vanished(&observed);
        if let Some(reason) = &reason_to_stay {
            stays.extend(registered.iter().map(|scale_set| format!("The {scale_set} stays, as {reason}.")));
        }
        let order = decided.as_ref().map_or(&survey.steps.as_ref()?.remaining, |decided| &decided.order);
        let steps = order.iter().filter_map(|step| match step {
            Step::RemoveScaleSet if reason_to_stay.is_some() => None,
            Step::RemoveScaleSet => Some(format!("remove the {}", registered.join(" and the "))),
            step => Some(step.to_string()),
        });
        Some(Preview {
            name: format!("{}/{}", self.slot.key.namespace, observed.scale_set.metadata.name),
            vanished: observed.vanished,
            steps: steps.collect(),
            busy: survey.busy_runners(),
            drain_deadline: decided.as_ref().and_then(|decided| decided.drain_deadline),
            stays,
        })
    }
}

fn describe(registration: &Registration) -> String {
    format!("scale set {:?} (id {}) on {}", registration.name, registration.id, registration.url)
}

fn left_by_vanished(observed: &Observed) -> Vec<String> {
    let runner_sets = observed.children.runner_sets.values().filter(|_| observed.vanished);
    let mut left: Vec<String> = runner_sets
        .map(|set| {
            let spec = &set.spec.ephemeral_runner_spec;
            let scale_set = describe(&Registration {
                id: spec.runner_scale_set_id,
                url: spec.connection.github_config_url.clone(),
                name: set.metadata.annotation(keys::GITHUB_NAME).unwrap_or_default().into(),
                ..Registration::default()
            });
            format!("The {scale_set} stays, as its object is gone and another may have adopted it.")
        })
        .collect();
    left.sort();
    left.dedup();
    left
}
