//! ARC's job metrics. Workflow authors choose their labels' values, so each has a limit on its series.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use paddock_github::{Event, Job};

use super::{
    arc,
    exposition::{Histogram, Kind, Labels, Metric, Page},
    selection::{Selection, Shape, Subject},
};

/// What a job's labels read in the series that takes what is past the limit.
const OVERFLOW: &str = "(other)";
/// These stay apart even there, so that failure rates remain true.
const RESULTS: [&str; 3] = ["succeeded", "failed", "canceled"];
/// A series that has not changed for this long has been scraped, and may give its place to a new one.
const STALE: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Jobs {
    max_label_sets: usize,
    families: BTreeMap<&'static str, Family>,
    pub(super) overflows: u64,
}

struct Family {
    shape: Arc<Shape>,
    /// With the time of each one's last change.
    series: BTreeMap<Labels, (Histogram, Timestamp)>,
    overflow: BTreeMap<Labels, Histogram>,
}

impl Jobs {
    pub(super) fn new(max_label_sets: usize) -> Self {
        Self { max_label_sets, families: BTreeMap::new(), overflows: 0 }
    }

    /// A metric whose labels or buckets have changed starts again; the others count on.
    pub(super) fn select(&mut self, selection: &Selection) {
        self.families.retain(|name, family| selection.shapes.get(name) == Some(&family.shape));
        for (name, shape) in selection.shapes.iter().filter(|(_, shape)| shape.metric.kind != Kind::Gauge) {
            let empty = || Family { shape: shape.clone(), series: BTreeMap::new(), overflow: BTreeMap::new() };
            self.families.entry(name).or_insert_with(empty);
        }
    }

    pub(super) fn count(&mut self, event: &Event, subject: &Subject, now: Timestamp) {
        let job = event.job();
        let (counter, histogram, result, from, until) = match event {
            Event::Started { .. } => {
                (arc::STARTED, arc::STARTUP, "", job.scale_set_assign_time, job.runner_assign_time)
            }
            // As in ARC, a job that no runner took does not count.
            Event::Completed { result, .. } if job.runner_assign_time.is_some() => {
                (arc::COMPLETED, arc::EXECUTION, result.as_str(), job.runner_assign_time, job.finish_time)
            }
            _ => return,
        };
        let values = Values { subject, job, result };
        self.observe(counter, &values, 0.0, now);
        if let Some((from, until)) = from.zip(until) {
            // In whole seconds, as ARC's are.
            self.observe(histogram, &values, (until.as_second() - from.as_second()) as f64, now);
        }
    }

    fn observe(&mut self, metric: Metric, values: &Values<'_>, value: f64, now: Timestamp) {
        let Some(Family { shape, series, overflow }) = self.families.get_mut(metric.name) else { return };
        let empty = || Histogram::new(shape.buckets.clone());
        let (labels, spilled) = (shape.labels(|label| values.get(label)), shape.labels(|label| values.spilled(label)));
        if series.len() >= self.max_label_sets && !series.contains_key(&labels) {
            let stalest = series.iter().min_by_key(|(_, (_, changed))| *changed);
            let stale = stalest.filter(|(_, (_, changed))| now.duration_since(*changed) >= STALE);
            if let Some(stale) = stale.map(|(labels, _)| labels.clone()) {
                series.remove(&stale);
            }
        }
        // The two are equal for a metric with none of a job's labels, and for a job that poses as the overflow.
        if labels != spilled && (series.len() < self.max_label_sets || series.contains_key(&labels)) {
            let (histogram, changed) = series.entry(labels).or_insert_with(|| (empty(), now));
            histogram.observe(value);
            *changed = now;
        } else {
            self.overflows += u64::from(labels != spilled);
            overflow.entry(spilled).or_insert_with(empty).observe(value);
        }
    }

    pub(super) fn write(&self, page: &mut Page) {
        for Family { shape, series, overflow } in self.families.values() {
            for (labels, histogram) in series.iter().map(|(labels, (histogram, _))| (labels, histogram)).chain(overflow)
            {
                page.histogram(shape.metric, labels, histogram);
            }
        }
    }
}

struct Values<'a> {
    subject: &'a Subject,
    job: &'a Job,
    result: &'a str,
}

impl<'a> Values<'a> {
    fn get(&self, label: &str) -> &'a str {
        self.of_job(label).unwrap_or_else(|| self.subject.value(label))
    }

    fn spilled(&self, label: &str) -> &'a str {
        match self.of_job(label) {
            Some("") if label == "job_result" => "",
            Some(result) if label == "job_result" => {
                RESULTS.into_iter().find(|known| known.eq_ignore_ascii_case(result)).unwrap_or(OVERFLOW)
            }
            Some(_) => OVERFLOW,
            None => self.subject.value(label),
        }
    }

    fn of_job(&self, label: &str) -> Option<&'a str> {
        let job = self.job;
        Some(match label {
            "organization" => &job.owner_name,
            "repository" => &job.repository_name,
            "event_name" => &job.event_name,
            "job_name" => &job.display_name,
            "job_result" => self.result,
            "job_workflow_ref" => &job.workflow_ref,
            "job_workflow_name" => workflow(&job.workflow_ref).0,
            "job_workflow_target" => workflow(&job.workflow_ref).1,
            _ => return None,
        })
    }
}

/// The file's stem and the branch, tag or pull request of `OWNER/REPO/.github/workflows/FILE@REF`.
fn workflow(reference: &str) -> (&str, &str) {
    let Some((path, git_ref)) = reference.split_once('@') else { return ("", "") };
    let file = path.rsplit('/').next().unwrap_or(path);
    let target = git_ref.strip_prefix("refs/").unwrap_or_default();
    let target = match target.split_once('/') {
        Some(("heads" | "tags", _)) => target,
        Some(("pull", rest)) if rest.contains('/') => target.rsplit_once('/').map_or("", |(pull, _)| pull),
        _ => "",
    };
    (file.strip_suffix(".yml").or_else(|| file.strip_suffix(".yaml")).unwrap_or(file), target)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Format;

    #[test]
    fn a_workflow_reference_gives_its_name_and_target() {
        for (reference, expected) in [
            ("a/b/.github/workflows/ci.yml@refs/heads/fix/x", ("ci", "heads/fix/x")),
            ("a/b/.github/workflows/ci.yaml@refs/tags/pkg@1.2", ("ci", "tags/pkg@1.2")),
            ("a/b/.github/workflows/ci.yml@refs/pull/12/merge", ("ci", "pull/12")),
            ("a/b/.github/workflows/ci.yml@0123abc", ("ci", "")),
            ("", ("", "")),
        ] {
            assert_eq!(workflow(reference), expected);
        }
    }

    #[test]
    fn a_full_metric_gives_up_only_a_series_that_has_long_been_still() {
        let mut jobs = Jobs::new(2);
        jobs.select(&Selection::of(None));
        for (minute, name) in [(0, "old"), (0, "lively"), (59, "lively"), (59, "early"), (61, "new"), (62, "late")] {
            let job = Job { display_name: name.into(), ..Job::default() };
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minute);
            jobs.count(&Event::Started { job, runner: Default::default() }, &Subject::default(), now);
        }
        let mut page = Page::default();
        jobs.write(&mut page);
        let text = page.finish(Format::Text);
        let counts: Vec<_> = text
            .lines()
            .filter_map(|line| Some((line.split_once("job_name=\"")?.1.split_once('"')?.0, line.rsplit_once(' ')?.1)))
            .collect();
        assert_eq!(counts, [("lively", "2"), ("new", "1"), (OVERFLOW, "2")]);
        assert_eq!(jobs.overflows, 2);
    }
}
