//! What must hold of any policy, on any input.
//!
//! The engine itself fails a call that gives an invalid label or name or a cycle of steps, or that
//! crosses a limit. So each law first asks for a decision, and some ask more of it.

use std::cell::{Cell, RefCell};

use anyhow::{Result, bail};
use paddock_policy::{Chain, Decision, FailureKind, Hook, Input, Outcome, RolloutAction};
use proptest::strategy::BoxedStrategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};

use super::cost::Costs;
use super::inputs::Vocabulary;
use crate::report::{Report, yaml};
use crate::trail;

const INDENT: usize = 7;

pub(super) struct Law {
    pub(super) hook: Hook,
    pub(super) claim: &'static str,
    /// Inputs that are judged together.
    inputs: fn(&Vocabulary) -> BoxedStrategy<Vec<Input>>,
    /// What is wrong with their decisions.
    objection: fn(&[&Decision]) -> Option<String>,
}

pub(super) const LAWS: [Law; 7] = [
    Law { hook: Hook::Labels, claim: "labels are valid", inputs: Vocabulary::labels_inputs, objection: |_| None },
    Law { hook: Hook::Naming, claim: "names are valid", inputs: Vocabulary::naming_inputs, objection: |_| None },
    Law { hook: Hook::Naming, claim: "names are distinct", inputs: Vocabulary::neighbours, objection: same_name },
    Law {
        hook: Hook::Rollout,
        claim: "no rollout when nothing changed",
        inputs: Vocabulary::no_change,
        objection: needless_rollout,
    },
    Law { hook: Hook::Rollout, claim: "every change is decided", inputs: Vocabulary::any_change, objection: |_| None },
    Law { hook: Hook::Deletion, claim: "deletion can finish", inputs: Vocabulary::deletions, objection: |_| None },
    Law { hook: Hook::Scaling, claim: "every demand is decided", inputs: Vocabulary::demands, objection: |_| None },
];

fn same_name(decisions: &[&Decision]) -> Option<String> {
    let [Decision::Naming(first), Decision::Naming(second)] = decisions else { return None };
    (first == second)
        .then(|| format!("two listeners in one namespace are both `{}`; keep the scale set's name in it", first.name))
}

fn needless_rollout(decisions: &[&Decision]) -> Option<String> {
    let [Decision::Rollout(decision)] = decisions else { return None };
    let deed = match decision.action {
        RolloutAction::Nothing if decision.reconnect => "reconnect",
        RolloutAction::Nothing => return None,
        action => action.as_str(),
    };
    Some(format!("nothing changed, but the decision is to {deed}; look at the request's changes first"))
}

pub(super) enum Finding {
    /// An error that a policy returns is its author's choice, so such inputs are only counted.
    Holds {
        declined: usize,
    },
    Broken(Report),
}

impl Law {
    pub(super) fn check(
        &self,
        chain: &Chain,
        vocabulary: &Vocabulary,
        cases: u32,
        seed: u64,
        costs: &mut Costs,
    ) -> Result<Finding> {
        let ask = |inputs: &[Input]| inputs.iter().map(|input| chain.decide(input)).collect::<Vec<_>>();
        let (costs, declined) = (RefCell::new(costs), Cell::new(0));
        let config = Config {
            cases,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            max_shrink_iters: 4096,
            ..Config::default()
        };
        let verdict = TestRunner::new(config).run(&(self.inputs)(vocabulary), |inputs| {
            let outcomes = ask(&inputs);
            outcomes.iter().for_each(|outcome| costs.borrow_mut().add(&outcome.record));
            declined.set(declined.get() + usize::from(outcomes.iter().any(|outcome| outcome.result.is_err())));
            self.breach(&outcomes).map_or(Ok(()), |breach| Err(TestCaseError::fail(breach)))
        });
        let (breach, inputs) = match verdict {
            Ok(()) => return Ok(Finding::Holds { declined: declined.get() }),
            Err(TestError::Fail(breach, inputs)) => (breach, inputs),
            Err(TestError::Abort(cause)) => bail!("cannot generate inputs: {cause}"),
        };
        let mut report = Report::default();
        report.block(INDENT, breach.message());
        for (input, outcome) in inputs.iter().zip(ask(&inputs)) {
            report.block(INDENT, "input:");
            report.block(INDENT + 2, &yaml(&input.to_value())?);
            trail::policies(&outcome.record, INDENT, &mut report);
        }
        Ok(Finding::Broken(report))
    }

    fn breach(&self, outcomes: &[Outcome<Decision>]) -> Option<String> {
        let policies = outcomes.iter().flat_map(|outcome| &outcome.record.policies);
        let mut failures = policies.filter_map(|policy| policy.failure.as_ref());
        if let Some(failure) = failures.find(|failure| failure.kind != FailureKind::Error) {
            return Some(format!("policy {} fails on this input, the simplest that was found", failure.policy));
        }
        let decisions: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.result.as_ref().ok()).collect();
        (self.objection)(&decisions)
    }
}
