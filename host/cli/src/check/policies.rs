//! Whether the policies load, and answer all that the controller would ask about a scale set.

use std::collections::BTreeMap;

use paddock_api::{Kind, ObjectName, meta::ObjectMeta};
use paddock_policy::Chain;

use super::{
    Subject,
    controller::Controller,
    findings::{Finding, Topic::Policies},
    mounts::Unreadable,
    objects::Objects,
};

pub(super) fn loaded(controller: &Controller) -> Finding {
    match &controller.chain {
        Ok(chain) => Finding::ok(Policies, format!("These load: {}", names(chain))),
        Err(Unreadable::Broken(cause)) => Finding::failed(Policies, cause),
        Err(Unreadable::Unknown(cause)) => Finding::skipped(Policies, cause),
    }
}

pub(super) async fn check(subject: &Subject, controller: &Controller, objects: &Objects) -> Vec<Finding> {
    let Ok(chain) = &controller.chain else { return vec![loaded(controller)] };
    let namespace = &subject.scale_set.metadata.namespace;
    let held = subject.declaration.held.iter().map(|held| held.object.clone());
    // A Secret's metadata is not worth fetching its content for.
    let wanted = held.filter(|object| object.kind != Kind::Secret).chain([ObjectName::new(Kind::Namespace, namespace)]);
    let mut neighbours = BTreeMap::new();
    for object in wanted {
        let found = objects.get(namespace, &object).await.ok().flatten();
        neighbours.extend(found.as_ref().and_then(ObjectMeta::of).map(|metadata| (object, metadata)));
    }

    let failures = paddock_authoring::rehearse(chain, &subject.scale_set, neighbours);
    if failures.is_empty() {
        return vec![Finding::ok(Policies, format!("These answer every hook: {}", names(chain)))];
    }
    let findings = failures.into_iter().map(|(failure, tolerated)| match tolerated {
        true => Finding::warning(Policies, format!("The controller would go on, but {failure}")),
        false => Finding::failed(Policies, format!("For this scale set, {failure}")),
    });
    findings.collect()
}

fn names(chain: &Chain) -> String {
    chain.policies().iter().map(|policy| policy.name()).collect::<Vec<_>>().join(", ")
}
