//! What differs between the inputs and what the current runner set reflects.

use paddock_api::{digest, meta::StringMap, runner_set::Applied};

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
        let before = &survey.observed.current_set()?.spec.revision.applied;
        let now = survey.present()?;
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
    /// The inputs as they are now. An invalid template counts as unchanged.
    pub(crate) fn present(&self) -> Option<Applied> {
        let observed = self.observed;
        let (declaration, inputs) = (&observed.declaration, &observed.inputs);
        let access = inputs.access.as_ref().filter(|_| inputs.settled)?;
        let limits = self.demand?.limits;
        let template = match &declaration.template {
            Ok(template) => template.digest().into(),
            Err(_) => observed.current_set()?.spec.revision.applied.template.clone(),
        };
        let digests = |values: &StringMap| values.iter().map(|(key, value)| (key.clone(), digest([value]))).collect();
        Some(Applied {
            template,
            min_runners: limits.min.into(),
            max_runners: limits.max.into(),
            credentials: access.credentials.clone(),
            proxy: access.proxy.clone(),
            ca: access.ca.clone(),
            labels: digests(&declaration.marks.labels),
            annotations: digests(&declaration.marks.annotations),
            references: inputs.references.clone(),
        })
    }
}

fn differing_keys<'a>(before: &'a StringMap, now: &'a StringMap) -> impl Iterator<Item = String> + 'a {
    let removed = before.keys().filter(|key| !now.contains_key(*key));
    now.keys().filter(|key| before.get(*key) != now.get(*key)).chain(removed).cloned()
}
