//! What differs between the inputs and what the current runner set reflects.

use paddock_api::{declaration::Declaration, digest, meta::StringMap, runner_set::Applied};

use crate::Survey;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub template: bool,
    pub limits: bool,
    pub credentials: bool,
    pub proxy: bool,
    pub ca: bool,
    /// Keys that were added, changed or removed.
    pub labels: Vec<String>,
    pub annotations: Vec<String>,
    /// `Kind/name` of each object whose content changed.
    pub references: Vec<String>,
}

impl Changes {
    pub(crate) fn pending(survey: &Survey<'_>) -> Option<Self> {
        Self::between(&survey.observed.current_set()?.spec.revision.applied, &survey.present()?)
    }

    /// The changes that the scale set's own object shows, without its Secrets and ConfigMaps.
    pub fn declared(before: &Applied, declaration: &Declaration) -> Option<Self> {
        Self::between(before, &redeclared(before.clone(), declaration))
    }

    fn between(before: &Applied, now: &Applied) -> Option<Self> {
        let changes = Self {
            template: before.template != now.template,
            limits: (before.min_runners, before.max_runners) != (now.min_runners, now.max_runners),
            credentials: before.credentials != now.credentials,
            proxy: before.proxy != now.proxy,
            ca: before.ca != now.ca,
            labels: differing_keys(&before.labels, &now.labels).collect(),
            annotations: differing_keys(&before.annotations, &now.annotations).collect(),
            // An object that has only now become readable, or referred to, has not changed.
            references: differing_keys(&before.references, &now.references)
                .filter(|key| before.references.contains_key(key) && now.references.contains_key(key))
                .collect(),
        };
        (changes != Self::default()).then_some(changes)
    }
}

impl Survey<'_> {
    /// The inputs as they are now.
    pub(crate) fn present(&self) -> Option<Applied> {
        let (declaration, inputs) = (&self.observed.declaration, &self.observed.inputs);
        let access = inputs.access.as_ref().filter(|_| inputs.settled)?;
        let before = match self.observed.current_set() {
            Some(set) => set.spec.revision.applied.clone(),
            None if declaration.template.is_ok() && declaration.limits.is_ok() => Applied::default(),
            None => return None,
        };
        Some(Applied {
            credentials: access.credentials.clone(),
            proxy: access.proxy.clone(),
            ca: access.ca.clone(),
            references: inputs.references.clone(),
            ..redeclared(before, declaration)
        })
    }
}

/// An invalid part of the declaration counts as unchanged.
fn redeclared(mut applied: Applied, declaration: &Declaration) -> Applied {
    if let Ok(template) = &declaration.template {
        applied.template = template.digest().into();
    }
    if let Ok(limits) = declaration.limits {
        (applied.min_runners, applied.max_runners) = (limits.min.into(), limits.max.into());
    }
    let digests = |values: &StringMap| values.iter().map(|(key, value)| (key.clone(), digest([value]))).collect();
    Applied {
        labels: digests(&declaration.marks.labels),
        annotations: digests(&declaration.marks.annotations),
        ..applied
    }
}

fn differing_keys<'a>(before: &'a StringMap, now: &'a StringMap) -> impl Iterator<Item = String> + 'a {
    let removed = before.keys().filter(|key| !now.contains_key(*key));
    now.keys().filter(|key| before.get(*key) != now.get(*key)).chain(removed).cloned()
}
