//! The format of case files, which users keep: it can gain keys, but never lose or change one.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use paddock_policy::yaml::{self, Spanned};
use paddock_policy::{
    DeletionDecision, Hook, Input, LabelsDecision, NamingDecision, Record, RolloutDecision, ScalingDecision,
};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::report;

/// One question to the chain, and what must hold of the answer. It checks at least one thing.
#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) name: String,
    /// As `file:line`.
    pub(crate) place: String,
    pub(crate) settings: Option<Value>,
    pub(crate) input: Input,
    /// The decision's fields that the case names. Null stands for one that is not set.
    pub(crate) expect: Map<String, Value>,
    pub(crate) reason: Option<String>,
    pub(crate) fails: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<C> {
    hook: Hook,
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<Value>,
    #[serde(default = "Vec::new")]
    cases: Vec<C>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written<I, D> {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<Value>,
    input: Option<I>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expect: Option<D>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fails: Option<String>,
}

/// A first reading, for the hook and the fields that each case expects. The second has the hook's
/// own types, so that a mistake gets its line and `4711` can be a label's value.
type Outline = File<Written<IgnoredAny, BTreeMap<String, IgnoredAny>>>;

pub(crate) fn read(path: &Path) -> Result<Vec<Case>> {
    let Some(outline) = yaml::read::<Outline>(path)? else { return Ok(Vec::new()) };
    match outline.hook {
        Hook::Labels => read_as::<_, LabelsDecision>(path, outline, Input::Labels),
        Hook::Naming => read_as::<_, NamingDecision>(path, outline, Input::Naming),
        Hook::Rollout => read_as::<_, RolloutDecision>(path, outline, Input::Rollout),
        Hook::Deletion => read_as::<_, DeletionDecision>(path, outline, Input::Deletion),
        Hook::Scaling => read_as::<_, ScalingDecision>(path, outline, Input::Scaling),
    }
}

fn read_as<I, D>(path: &Path, outline: Outline, wrap: fn(I) -> Input) -> Result<Vec<Case>>
where
    I: DeserializeOwned + Default,
    D: DeserializeOwned + Serialize,
{
    let Some(file) = yaml::read::<File<Spanned<Written<I, D>>>>(path)? else { return Ok(Vec::new()) };
    let mut cases = Vec::new();
    for (written, outline) in file.cases.into_iter().zip(outline.cases) {
        let place = format!("{}:{}", path.display(), written.referenced.line());
        let Written { name, settings, input, expect, reason, fails } = written.value;
        let decision = json!(expect);
        let fields = outline.expect.unwrap_or_default().into_keys();
        let expect: Map<_, _> = fields.map(|field| (field.clone(), decision[field].clone())).collect();
        let blank = [&reason, &fails].into_iter().flatten().any(|text| text.trim().is_empty());
        ensure!(!blank, "{place}: an empty `reason` or `fails` would match anything; give some of its words");
        match (!expect.is_empty() || reason.is_some(), fails.is_some()) {
            (false, false) => bail!("{place}: this case checks nothing; give it `expect`, `reason` or `fails`"),
            (true, true) => bail!("{place}: a failure has no decision; remove `fails`, or `expect` and `reason`"),
            _ => {}
        }
        let settings = settings.or_else(|| file.settings.clone());
        cases.push(Case { name, place, settings, input: wrap(input.unwrap_or_default()), expect, reason, fails });
    }
    Ok(cases)
}

/// A case file that expects what the named records of one hook hold.
pub(crate) fn write<'a>(hook: Hook, records: impl IntoIterator<Item = (String, &'a Record)>) -> Result<String> {
    let cases = records.into_iter().map(|(name, record)| Written {
        name,
        settings: None,
        input: Some(&record.input),
        expect: record.decision.clone().map(|decision| with_unset_fields(hook, decision)),
        reason: None,
        fails: record.failure.as_ref().map(|failure| failure.kind.to_string()),
    });
    report::yaml(&File { hook, settings: None, cases: cases.collect() })
}

/// A case checks only the fields that it names, and a decision leaves out those that are not set.
fn with_unset_fields(hook: Hook, mut decision: Value) -> Value {
    let optional: &[&str] = match hook {
        Hook::Rollout => &["batchSize", "waitUntil"],
        Hook::Deletion => &["drainDeadlineSeconds"],
        Hook::Labels | Hook::Naming | Hook::Scaling => &[],
    };
    if let Value::Object(fields) = &mut decision {
        for field in optional {
            fields.entry(*field).or_insert(Value::Null);
        }
    }
    decision
}

#[cfg(test)]
mod tests {
    use paddock_policy::{LabelsInput, ScaleSet};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_in_a_saved_case_reads_back_the_same(
            text in r#"null|~|no|true|0x1F|1e3|007|<<|[ -~\n\r\t\x00\x1b\x7f\u{85}\u{2028}\u{feff}é]{0,12}|[a-z ]{200}"#,
        ) {
            let scale_set = ScaleSet::default().with_annotation(&text, &text);
            let decision = json!(LabelsDecision { labels: scale_set.annotations.clone(), ..Default::default() });
            let input = Input::Labels(LabelsInput { scale_set, ..Default::default() });
            let record: Record =
                serde_json::from_value(json!({"hook": "labels", "input": input.to_value(), "decision": decision}))?;
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, write(Hook::Labels, [("saved".into(), &record)]).unwrap())?;

            let case = read(file.path()).unwrap().remove(0);
            prop_assert_eq!(case.input, input);
            prop_assert_eq!(json!(case.expect), decision);
        }
    }
}
