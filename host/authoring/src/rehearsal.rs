//! Asks a chain all that the controller would about one scale set, for `paddock check`.

use std::collections::BTreeMap;

use paddock_api::ObjectName;
use paddock_api::declaration::Declaration;
use paddock_api::meta::ObjectMeta;
use paddock_api::scale_set::ScaleSet;
use paddock_policy::{Chain, ChildKind, Failure, Input, LabelsInput, NameKind, NamingInput, Timestamp};

use crate::diff::fleet::Member;
use crate::diff::questions;

/// The first failure of each policy in each hook, and whether the chain goes on past it.
/// `neighbours` are the Namespace and the held objects, as far as they are known.
pub fn rehearse(
    chain: &Chain,
    scale_set: &ScaleSet,
    neighbours: BTreeMap<ObjectName, ObjectMeta>,
) -> Vec<(Failure, bool)> {
    let member =
        Member { scale_set: scale_set.clone(), declaration: Declaration::of(scale_set), neighbours, applied: None };
    let mut failures: Vec<(Failure, bool)> = Vec::new();
    for input in inputs(&member, Timestamp::now()) {
        let outcome = chain.decide(&input);
        let tolerated = outcome.record.tolerated_failures().map(|failure| (failure.clone(), true));
        for (failure, tolerated) in tolerated.chain(outcome.result.err().map(|failure| (failure, false))) {
            if !failures.iter().any(|(known, _)| known.policy == failure.policy && known.hook == failure.hook) {
                failures.push((failure, tolerated));
            }
        }
    }
    failures
}

fn inputs(member: &Member, now: Timestamp) -> Vec<Input> {
    let set = questions::scale_set(member);
    let labels = |child, job| Input::Labels(LabelsInput { scale_set: set.clone(), child, job });
    let mut inputs = Vec::from(ChildKind::ALL.map(|child| labels(child, None)));
    inputs.push(labels(ChildKind::Pod, Some(questions::job(&set))));
    inputs.extend(NameKind::ALL.map(|child| Input::Naming(NamingInput { scale_set: set.clone(), child })));
    inputs
        .extend(questions::possible_rollouts(&set, now).into_iter().flatten().map(|(_, input)| Input::Rollout(input)));
    inputs.extend(questions::scaling(member, &set, now).map(Input::Scaling));
    let metadata = |object: &ObjectName| member.neighbours.get(object);
    inputs.push(Input::Deletion(questions::whole_deletion(set.clone(), &member.declaration.held, metadata)));
    inputs
}
