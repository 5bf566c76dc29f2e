//! `--run`: the runners and pods that have a workflow run's jobs.

use futures::{StreamExt, stream};
use paddock_api::{Kind, ObjectName, keys, runner::Runner};
use paddock_controller::cluster::{ApiError, Cluster};
use serde::Serialize;

use super::{
    is_named,
    objects::Objects,
    summary::{JobSummary, RunnerSummary},
    text,
};
use crate::scope::Namespaces;

/// A matrix has up to 256 jobs.
const PODS_AT_ONCE: usize = 16;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Found {
    namespace: String,
    scale_set: String,
    runner: String,
    /// `None` once it is gone.
    pod: Option<String>,
    /// These two need the right to get pods.
    pod_phase: Option<String>,
    node: Option<String>,
    job: Option<JobSummary>,
}

/// Takes the number, or the address of any of the run's pages.
pub(super) fn id(text: &str) -> Result<i64, &'static str> {
    let text = text.trim();
    let number =
        text.split_once("/actions/runs/").map_or(text, |(_, rest)| rest.split(['/', '?', '#']).next().unwrap_or(rest));
    number
        .parse()
        .ok()
        .filter(|id| *id > 0)
        .ok_or("give the run's URL, or the number that follows /actions/runs/ in it")
}

pub(super) fn absent(run: i64, place: &Namespaces) -> String {
    format!(
        "no runner in {place} has a job of run {run}; a job has none while it waits, for which `paddock status -A` \
         gives the reason, or once it has ended"
    )
}

pub(super) fn runners<'a>(objects: &'a Objects, run: i64, names: &'a [String]) -> impl Iterator<Item = &'a Runner> {
    let of_run = objects.runners().filter(move |runner| runner.status.workflow_run_id == Some(run));
    of_run.filter(|runner| runner.status.has_job() && is_named(names, scale_set(runner)))
}

fn scale_set(runner: &Runner) -> &str {
    let metadata = &runner.metadata;
    metadata.annotation(keys::OWNER_NAME).or(metadata.label(keys::SCALE_SET_NAME)).unwrap_or_default()
}

pub(super) async fn find(cluster: &dyn Cluster, objects: &Objects, run: i64, names: &[String]) -> Vec<Found> {
    let lookups = runners(objects, run, names).map(|runner| locate(cluster, runner));
    stream::iter(lookups).buffered(PODS_AT_ONCE).collect().await
}

async fn locate(cluster: &dyn Cluster, runner: &Runner) -> Found {
    let (namespace, name) = (&runner.metadata.namespace, &runner.metadata.name);
    let pod = cluster.get(namespace, &ObjectName::new(Kind::Pod, name)).await;
    let field = |path: &str| Some(pod.as_ref().ok()?.pointer(path)?.as_str()?.to_owned());
    Found {
        namespace: namespace.clone(),
        scale_set: scale_set(runner).into(),
        runner: name.clone(),
        pod: (pod != Err(ApiError::NotFound)).then(|| name.clone()),
        pod_phase: field("/status/phase"),
        node: field("/spec/nodeName"),
        job: RunnerSummary::of(runner).job,
    }
}

pub(super) fn table(found: &[Found]) -> String {
    let rows = found.iter().map(|found| {
        let pod = [&found.pod, &found.pod_phase, &found.node].map(|cell| cell.clone().unwrap_or_default());
        let job = found.job.iter().flat_map(|job| [job.repository.clone(), job.name.clone()]);
        [found.namespace.clone(), found.scale_set.clone(), found.runner.clone()]
            .into_iter()
            .chain(pod)
            .chain(job)
            .collect()
    });
    let mut text =
        text::table("", &["NAMESPACE", "SCALE SET", "RUNNER", "POD", "PHASE", "NODE", "REPOSITORY", "JOB"], rows);
    if let [Found { namespace, pod: Some(pod), .. }] = found {
        text += "\n";
        text += &text::line(&format!("For its log: kubectl logs {pod} -n {namespace} -c runner"));
    }
    text
}
