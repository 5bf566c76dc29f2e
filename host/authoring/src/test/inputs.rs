//! Generates inputs that the controller could really give, and that shrink towards the defaults.
//!
//! Chance alone would never hit on the key that a policy looks for, so inputs are also made of the
//! words in its settings and cases.

use std::collections::BTreeSet;

use paddock_api::declaration::Held;
use paddock_api::meta::ObjectMeta;
use paddock_policy::{
    Changes, ChildKind, Input, Job, LabelsInput, Metadata, NameKind, NamingInput, Reference, RolloutInput,
    RunnerCounts, ScaleSet, ScalingInput, Scope, Timestamp, syntax,
};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::string::string_regex;
use serde_json::Value;

use crate::cases::Case;
use crate::diff::questions::whole_deletion;
use crate::target::Trial;

const COMMON_WORDS: [&str; 9] = [
    "team",
    "true",
    "-1",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/version",
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/sync-wave",
    "helm.toolkit.fluxcd.io/name",
    "kubectl.kubernetes.io/restartedAt",
];

/// The endings of the annotations by which the charts name the objects that they hold.
const HELD: [&str; 5] = [
    "github-secret-name",
    "kubernetes-mode-service-account-name",
    "kubernetes-mode-role-name",
    "manager-role-binding",
    "manager-role-name",
];

const NAME: &str = "[a-z0-9]([a-z0-9-]{0,8}[a-z0-9])?(\\.[a-z0-9]{1,4})?|x{63}";
const NAMESPACE: &str = "[a-z0-9]([a-z0-9-]{0,8}[a-z0-9])?|x{63}";
const KEY: &str = "(example\\.com/)?[a-zA-Z0-9]([a-zA-Z0-9._-]{0,8}[a-zA-Z0-9])?";
const VALUE: &str = "|[a-zA-Z0-9]([a-zA-Z0-9._-]{0,8}[a-zA-Z0-9])?|x{63}";
const TEXT: &str = "[ -~é日\n]{0,24}|x{300}";
const OWNER: &str = "[a-zA-Z0-9]([a-zA-Z0-9_-]{0,8}[a-zA-Z0-9])?|X{39}";
const REPOSITORY: &str = "[a-zA-Z0-9._-]{1,12}|x{100}";

/// As a strategy, the bare pattern would be compiled again for every value.
#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn text(pattern: &str) -> BoxedStrategy<String> {
    string_regex(pattern).expect("a valid pattern").boxed()
}

/// Never empty, and it holds a valid key and a valid label value.
#[derive(Default)]
pub(super) struct Vocabulary {
    words: BTreeSet<String>,
    /// Whole scale sets, for a policy that looks for several things together.
    scale_sets: Vec<ScaleSet>,
}

impl Vocabulary {
    pub(super) fn of(trial: &Trial, cases: &[Case]) -> Self {
        let mut vocabulary = Self { words: COMMON_WORDS.map(String::from).into(), ..Self::default() };
        trial.policies().iter().for_each(|policy| vocabulary.learn(policy.settings(), false));
        for case in cases {
            vocabulary.learn(&case.input.to_value(), false);
            // A case that expects a failure may well hold what no cluster would.
            vocabulary.scale_sets.extend(case.fails.is_none().then(|| case.input.scale_set().clone()));
        }
        vocabulary
    }

    fn learn(&mut self, value: &Value, is_metadata: bool) {
        match value {
            Value::String(word) => self.words.extend([word.clone()]),
            Value::Array(items) => items.iter().for_each(|item| self.learn(item, false)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.words.extend(is_metadata.then(|| key.clone()));
                    self.learn(field, matches!(key.as_str(), "labels" | "annotations" | "namespaceLabels"));
                }
            }
            _ => {}
        }
    }

    fn word_or(&self, pattern: &'static str, fits: impl Fn(&str) -> bool) -> BoxedStrategy<String> {
        let words: Vec<String> = self.words.iter().filter(|word| fits(word)).cloned().collect();
        prop_oneof![text(pattern), select(words)].boxed()
    }

    fn key(&self) -> BoxedStrategy<String> {
        let words: Vec<String> = self.words.iter().filter(|word| syntax::is_key(word)).cloned().collect();
        prop_oneof![1 => text(KEY), 5 => select(words)].boxed()
    }

    fn labels(&self) -> BoxedStrategy<Metadata> {
        btree_map(self.key(), self.word_or(VALUE, syntax::is_label_value), 0..8).boxed()
    }

    fn annotations(&self) -> BoxedStrategy<Metadata> {
        btree_map(self.key(), self.word_or(TEXT, |_| true), 0..8).boxed()
    }

    /// Around the times that the settings and cases name, or anywhere in ten years.
    fn time(&self) -> BoxedStrategy<Timestamp> {
        const START: i64 = 1_767_225_600;
        let named = self.words.iter().filter_map(|word| word.parse::<Timestamp>().ok()).map(Timestamp::as_second);
        let named: Vec<i64> = [START].into_iter().chain(named.filter(|second| *second > 0)).collect();
        let near = (select(named), prop_oneof![-1..=1_i64, -86_400..86_400_i64]).prop_map(|(at, offset)| at + offset);
        let seconds = prop_oneof![START..START + 10 * 365 * 86_400, near];
        seconds.prop_map(|second| Timestamp::from_second(second).unwrap_or_default()).boxed()
    }

    fn scale_set(&self) -> BoxedStrategy<ScaleSet> {
        let scope = prop_oneof![
            text(OWNER).prop_map(|name| Scope { organization: Some(name), ..Scope::default() }),
            text(OWNER).prop_map(|name| Scope { enterprise: Some(name), ..Scope::default() }),
            (text(OWNER), text(REPOSITORY)).prop_map(|(owner, name)| Scope {
                organization: Some(owner),
                repository: Some(name),
                ..Scope::default()
            }),
        ];
        let place = (text(NAME), self.word_or(NAMESPACE, syntax::is_dns_label), scope, option::of(text(TEXT)));
        let metadata = (self.labels(), self.annotations(), option::of(self.labels()));
        let known = select([ScaleSet::default()].into_iter().chain(self.scale_sets.clone()).collect::<Vec<_>>());
        let combined = (known, place, metadata).prop_map(|(mut set, place, (labels, annotations, of_namespace))| {
            let runner_group;
            (set.name, set.namespace, set.scope, runner_group) = place;
            set.scope.runner_group = runner_group;
            set.labels.extend(labels);
            set.annotations.extend(annotations);
            if let Some(labels) = of_namespace {
                set.namespace_labels.get_or_insert_default().extend(labels);
            }
            set
        });
        combined.boxed()
    }

    pub(super) fn labels_inputs(&self) -> BoxedStrategy<Vec<Input>> {
        let event = select(vec!["push", "pull_request", "workflow_dispatch", "schedule"]);
        let job = (text(OWNER), text(REPOSITORY), text(TEXT), event, any::<u64>()).prop_map(
            |(owner, name, title, event, run_id)| Job {
                repository: format!("{owner}/{name}"),
                workflow_ref: format!("{owner}/{name}/.github/workflows/ci.yml@refs/heads/main"),
                display_name: title,
                event: event.into(),
                run_id,
            },
        );
        let child = prop_oneof![
            select(ChildKind::ALL.to_vec()).prop_map(|child| (child, None)),
            job.prop_map(|job| (ChildKind::Pod, Some(job))),
        ];
        (self.scale_set(), child)
            .prop_map(|(scale_set, (child, job))| vec![Input::Labels(LabelsInput { scale_set, child, job })])
            .boxed()
    }

    pub(super) fn naming_inputs(&self) -> BoxedStrategy<Vec<Input>> {
        (self.scale_set(), select(NameKind::ALL.to_vec()))
            .prop_map(|(scale_set, child)| vec![Input::Naming(NamingInput { scale_set, child })])
            .boxed()
    }

    /// Two scale sets that differ only in the end of their names. Only the listener's name is a
    /// policy's whole: the host appends a unique part to the others.
    pub(super) fn neighbours(&self) -> BoxedStrategy<Vec<Input>> {
        let pair = self.scale_set().prop_map(|set| {
            let stem = set.name.get(..61).unwrap_or(&set.name);
            let named =
                |ending| ScaleSet { name: format!("{stem}-{ending}"), github_name: String::new(), ..set.clone() };
            [1, 2]
                .map(|ending| Input::Naming(NamingInput { scale_set: named(ending), child: NameKind::Listener }))
                .into()
        });
        pair.boxed()
    }

    pub(super) fn no_change(&self) -> BoxedStrategy<Vec<Input>> {
        self.rollouts(Just(Changes::default()))
    }

    pub(super) fn any_change(&self) -> BoxedStrategy<Vec<Input>> {
        let reference = (select(vec!["Secret", "ConfigMap"]), text(NAME))
            .prop_map(|(kind, name)| Reference { kind: kind.into(), name });
        let keys = || btree_set(self.key(), 0..3);
        let changes = (any::<[bool; 5]>(), keys(), keys(), btree_set(reference, 0..2)).prop_map(
            |([template, limits, credentials, proxy, ca], labels, annotations, references)| Changes {
                template,
                labels,
                annotations,
                limits,
                credentials,
                proxy,
                ca,
                references,
            },
        );
        self.rollouts(changes)
    }

    fn rollouts(&self, changes: impl Strategy<Value = Changes> + 'static) -> BoxedStrategy<Vec<Input>> {
        (self.scale_set(), changes, self.time())
            .prop_map(|(scale_set, changes, now)| vec![Input::Rollout(RolloutInput { scale_set, changes, now })])
            .boxed()
    }

    /// The controller's own steps and constraints, from any point of a deletion on.
    pub(super) fn deletions(&self) -> BoxedStrategy<Vec<Input>> {
        let held = subsequence(HELD.to_vec(), 0..=HELD.len());
        let progress = (prop_oneof![Just(0), 0..5_usize], 0..4_u32, 0..100_000_u64, any::<bool>());
        let metadata = vec((self.labels(), self.annotations()), HELD.len());
        let deletions = (self.scale_set(), held, progress, metadata).prop_map(|(set, held, progress, metadata)| {
            let annotations = held.iter().map(|end| (format!("actions.github.com/cleanup-{end}"), (*end).into()));
            let held = Held::named_by(&ObjectMeta { annotations: annotations.collect(), ..ObjectMeta::default() });
            let mut input = whole_deletion(set, &held, |_| None);
            let done;
            (done, input.busy_runners, input.elapsed_seconds, input.namespace_terminating) = progress;
            input.steps.drain(..done.min(input.steps.len() - 1));
            let remains = |id: &String| input.steps.iter().any(|step| step.id == *id);
            input.constraints.retain(|(before, after)| remains(before) && remains(after));
            for (object, marks) in input.steps.iter_mut().filter_map(|step| step.object.as_mut()).zip(metadata) {
                (object.labels, object.annotations) = marks;
            }
            vec![Input::Deletion(input)]
        });
        deletions.boxed()
    }

    pub(super) fn demands(&self) -> BoxedStrategy<Vec<Input>> {
        let number = || prop_oneof![0..3_u32, 0..2000_u32];
        let maximum = prop_oneof![number(), Just(ScalingInput::UNLIMITED)];
        let counts = [number(), number(), number(), number(), number()];
        let demands = (self.scale_set(), maximum, counts, self.time()).prop_map(|(scale_set, max, counts, now)| {
            let [min, waiting, starting, idle, busy] = counts;
            vec![Input::Scaling(ScalingInput {
                scale_set,
                assigned_jobs: waiting + busy,
                running_jobs: busy,
                min_runners: min.min(max),
                max_runners: max,
                runners: RunnerCounts { starting, idle, busy },
                now,
            })]
        });
        demands.boxed()
    }
}
