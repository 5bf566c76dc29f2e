//! Runs one case, and says how the outcome differs from what it expects.

use anyhow::Result;
use paddock_policy::{Decision, FailureKind, Mode, Outcome};
use serde_json::{Map, Value};
use similar::TextDiff;

use super::cost::Costs;
use crate::cases::Case;
use crate::report::{Report, yaml};
use crate::target::Trial;
use crate::trail;

const INDENT: usize = 7;

/// `None` if the case passes.
pub(super) fn check(case: &Case, trial: &Trial, costs: &mut Costs) -> Result<Option<Report>> {
    let trial = case.settings.as_ref().map_or_else(|| Ok(trial.clone()), |settings| trial.with_settings(settings));
    let outcome = trial.map(|trial| trial.chain.decide(&case.input));
    let complaints = match &outcome {
        Err(refusal) => of_failure(case, refusal.kind, &refusal.message),
        Ok(Outcome { result: Err(failure), .. }) => of_failure(case, failure.kind, &failure.message),
        Ok(outcome @ Outcome { result: Ok(decision), .. }) => {
            costs.add(&outcome.record);
            of_decision(case, decision, outcome)?
        }
    };
    if complaints.is_empty() {
        return Ok(None);
    }
    let mut report = Report::default();
    report.block(INDENT, &format!("at {}", case.place));
    complaints.iter().for_each(|complaint| report.block(INDENT, complaint));
    match &outcome {
        Ok(outcome) => {
            trail::policies(&outcome.record, INDENT, &mut report);
            trail::logs(&outcome.logs, INDENT, &mut report);
        }
        Err(refusal) => report.block(INDENT, &format!("the chain does not load ({}): {refusal}", refusal.kind)),
    }
    Ok(Some(report))
}

fn of_failure(case: &Case, kind: FailureKind, message: &str) -> Vec<String> {
    match &case.fails {
        Some(wanted) if wanted == kind.as_str() || message.contains(wanted) => Vec::new(),
        Some(wanted) => vec![format!("expected a failure with `{wanted}`, but got another")],
        None => vec!["expected a decision, but got a failure".into()],
    }
}

fn of_decision(case: &Case, decision: &Decision, outcome: &Outcome<Decision>) -> Result<Vec<String>> {
    let mut complaints = Vec::new();
    if let Some(wanted) = &case.fails {
        complaints.push(format!("expected a failure with `{wanted}`, but got a decision"));
    }
    let decision = decision.to_value();
    let actual: Map<_, _> = case.expect.keys().map(|field| (field.clone(), decision[field].clone())).collect();
    if actual != case.expect {
        complaints.push(difference(&case.expect, &actual)?);
    }
    if let Some(wanted) = &case.reason {
        let enforced = outcome.record.policies.iter().filter(|policy| policy.mode == Mode::Enforce);
        if !enforced.filter_map(|policy| policy.reason.as_ref()).any(|reason| reason.contains(wanted)) {
            complaints.push(format!("no policy gave a reason with `{wanted}`"));
        }
    }
    Ok(complaints)
}

fn difference(expected: &Map<String, Value>, actual: &Map<String, Value>) -> Result<String> {
    let (expected, actual) = (yaml(expected)?, yaml(actual)?);
    let diff = TextDiff::from_lines(&expected, &actual);
    let lines = diff.iter_all_changes().map(|change| format!("{} {change}", change.tag()));
    Ok(format!("the decision differs (- expected, + actual):\n{}", lines.collect::<String>()))
}
