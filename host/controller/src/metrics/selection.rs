//! Which of the listener's metrics a scale set has, and with which labels and buckets.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use paddock_api::scale_set::{self, ListenerMetrics};
use paddock_policy::printable;

use super::{
    arc,
    exposition::{Kind, Labels, Metric},
};

const MAX_BUCKETS: usize = 64;
const MAX_MISTAKES: usize = 5;

/// Prometheus took these from the labels of ARC's listener pod. Here they keep scale sets apart, so no one can drop them.
const IDENTITY: [&str; 2] = ["actions_github_com_scale_set_name", "actions_github_com_scale_set_namespace"];
const OF_SCOPE: [&str; 3] = ["enterprise", "organization", "repository"];
const OF_SCALE_SET: [&str; 2] = ["name", "namespace"];
const OF_JOB: [&str; 2] = ["event_name", "job_name"];
const OF_WORKFLOW: [&str; 3] = ["job_workflow_name", "job_workflow_ref", "job_workflow_target"];
const RESULT: &str = "job_result";

/// The values of the labels that a scale set gives.
#[derive(Clone, Debug, Default)]
pub(super) struct Subject {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) enterprise: String,
    pub(super) organization: String,
    pub(super) repository: String,
}

impl Subject {
    /// Empty for a job's labels.
    pub(super) fn value(&self, label: &str) -> &str {
        match label {
            "name" | "actions_github_com_scale_set_name" => &self.name,
            "namespace" | "actions_github_com_scale_set_namespace" => &self.namespace,
            "enterprise" => &self.enterprise,
            "organization" => &self.organization,
            "repository" => &self.repository,
            _ => "",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    pub(super) metric: Metric,
    labels: BTreeSet<&'static str>,
    /// Ascending; empty unless it is a histogram.
    pub(super) buckets: Arc<[f64]>,
}

impl Shape {
    pub(super) fn labels<'a>(&self, value: impl Fn(&str) -> &'a str) -> Labels {
        Labels::of(self.labels.iter().map(|&label| (label, value(label))))
    }

    fn usual(metric: Metric) -> Self {
        let own = if metric.kind == Kind::Gauge { OF_SCALE_SET } else { OF_JOB };
        let result = [arc::COMPLETED, arc::EXECUTION].contains(&metric).then_some(RESULT);
        let labels = IDENTITY.into_iter().chain(OF_SCOPE).chain(own).chain(result).collect();
        Self { metric, labels, buckets: if metric.kind == Kind::Histogram { arc::BUCKETS } else { &[] }.into() }
    }

    fn declared(metric: Metric, declared: &scale_set::Metric, mistakes: &mut Vec<String>) -> Self {
        let mut shape = Self { labels: IDENTITY.into(), ..Self::usual(metric) };
        let known = [&IDENTITY[..], &OF_SCOPE, &OF_SCALE_SET, &OF_JOB, &OF_WORKFLOW, &[RESULT]].concat();
        for label in &declared.labels {
            match known.iter().find(|known| **known == label.trim()) {
                Some(label) => shape.labels.extend([*label]),
                None => mistakes.push(format!("{} has no label `{}`", metric.name, printable(label, 60))),
            }
        }
        let mut buckets = declared.buckets.clone();
        buckets.sort_by(f64::total_cmp);
        buckets.dedup();
        if metric.kind == Kind::Histogram && !buckets.is_empty() {
            if buckets.len() <= MAX_BUCKETS && buckets.iter().all(|bound| (0.0..=1e9).contains(bound)) {
                shape.buckets = buckets.into();
            } else {
                mistakes.push(format!("{} takes up to {MAX_BUCKETS} buckets, from 0 to 1e9", metric.name));
            }
        }
        shape
    }
}

type Shapes = BTreeMap<&'static str, Arc<Shape>>;

/// Those of nearly every scale set, kept once.
static USUAL: LazyLock<Arc<Shapes>> =
    LazyLock::new(|| Arc::new(arc::OF_LISTENER.map(|metric| (metric.name, Arc::new(Shape::usual(metric)))).into()));

#[derive(Debug, Default)]
pub(super) struct Selection {
    pub(super) shapes: Arc<Shapes>,
    /// What was left out, and the remedy.
    pub(super) complaint: Option<String>,
}

impl Selection {
    /// As in ARC, a spec that has the field gets only the metrics that it lists.
    pub(super) fn of(declared: Option<&ListenerMetrics>) -> Self {
        let Some(ListenerMetrics { counters, gauges, histograms }) = declared else {
            return Self { shapes: Arc::clone(&USUAL), complaint: None };
        };
        let (mut shapes, mut mistakes) = (BTreeMap::new(), Vec::new());
        for (kind, word, listed) in [
            (Kind::Counter, "counter", counters),
            (Kind::Gauge, "gauge", gauges),
            (Kind::Histogram, "histogram", histograms),
        ] {
            for (name, declared) in listed {
                match arc::OF_LISTENER.into_iter().find(|metric| metric.kind == kind && metric.name == name.trim()) {
                    Some(metric) => {
                        shapes.extend([(metric.name, Shape::declared(metric, declared, &mut mistakes).into())])
                    }
                    None => mistakes.push(format!("there is no {word} `{}`", printable(name, 60))),
                }
            }
        }
        let more = if mistakes.len() > MAX_MISTAKES { "; and more" } else { "" };
        mistakes.truncate(MAX_MISTAKES);
        let complaint = (!mistakes.is_empty()).then(|| {
            format!("Parts of spec.listenerMetrics are ignored: {}{more}. Correct or remove them.", mistakes.join("; "))
        });
        Self { shapes: Arc::new(shapes), complaint }
    }
}
