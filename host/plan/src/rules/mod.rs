//! The rules, one module for each subject.

mod bookkeeping;
mod conditions;
mod deletion;
mod health;
mod listener;
mod registration;
mod removal;
mod revision;
mod scaling;
mod status;

use paddock_api::{Kind, keys};
use serde_json::json;

use crate::{Action, planner::Planner};

pub(crate) fn apply(planner: &mut Planner<'_>) {
    let observed = planner.survey.observed;
    let scale_set = &observed.scale_set.metadata;
    let protected = scale_set.has_finalizer(keys::SCALE_SET_FINALIZER);

    if let Some(steps) = &planner.survey.steps {
        if !protected && observed.children.is_empty() {
            return;
        }
        deletion::plan(planner, steps);
    } else if protected {
        health::report_inputs(planner);
        registration::plan(planner);
        revision::plan(planner);
        let capacity = scaling::plan(planner);
        removal::reap(planner, None);
        health::check_runners(planner);
        listener::keep_record(planner);
        listener::listen(planner, capacity);
    } else {
        // Nothing is created, here or on GitHub, before deletion is sure to wait for its removal.
        let finalizers: Vec<&str> =
            scale_set.finalizers.iter().map(String::as_str).chain([keys::SCALE_SET_FINALIZER]).collect();
        planner
            .need("the scale set is new", Action::mark(Kind::ScaleSet, scale_set, json!({"finalizers": finalizers})));
    }
    bookkeeping::plan(planner);
    status::plan(planner);
}
