//! The pieces of work, and what is measured in each.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use paddock_sandbox::github::JobState;
use paddock_sandbox::{Audit, Kind, Node, Tenant};
use serde_json::json;

use super::figures::{Measure, Measured, median};
use super::floor::Pattern;
use super::world::{Arrivals, SETTLING, World, scale_set, workload};
use super::{Contender, usage};
use crate::view::say;

const BURST_JOBS: usize = 1_000;
const SHORT_JOBS: usize = 2_000;
const SHORT_JOB: Duration = Duration::from_millis(100);
const SHORT_JOBS_MAX_RUNNERS: usize = 200;
const IDLE_SCALE_SETS: usize = 200;
const UNRELATED_PODS: usize = 10_000;
const FLEET_SCALE_SETS: usize = 1_000;
const FLEET_RUNNERS_EACH: usize = 10;
/// The first scale set of another team than the burst's.
const NEIGHBOUR: usize = 5;
const QUIET_JOBS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Work {
    /// 1,000 jobs at once, until all pods exist
    Burst,
    /// The writes for 1,000 jobs that start at once, all run, and end at once
    Writes,
    /// 2,000 short jobs with at most 200 runners, and the writes that they cost
    Jobs,
    /// One job on a quiet scale set, alone and during another's burst
    Neighbour,
    /// Memory with 200 idle scale sets
    Idle,
    /// The same among 10,000 unrelated pods
    Crowded,
    /// Memory and CPU with 1,000 scale sets and 10,000 runners, and CPU with a tenth
    Fleet,
}

impl Work {
    pub(super) fn is_for(self, contender: &Contender) -> bool {
        match contender {
            Contender::Paddock => true,
            Contender::Floor => self == Self::Burst,
            Contender::Arc(peer) => matches!(self, Self::Burst | Self::Jobs) || (self == Self::Idle && !peer.tuned),
        }
    }

    pub(super) async fn run(self, contender: &Contender, percent: usize) -> Result<Measured> {
        let sized = |full: usize| (full * percent).div_ceil(100);
        match self {
            Self::Burst => burst(contender, sized(BURST_JOBS)).await,
            Self::Writes => burst_writes(contender, sized(BURST_JOBS)).await,
            Self::Jobs => short_jobs(contender, sized(SHORT_JOBS), sized(SHORT_JOBS_MAX_RUNNERS)).await,
            Self::Neighbour => neighbour(contender, sized(BURST_JOBS)).await,
            Self::Idle => Ok([(Measure::IdleMebibytes, idle(contender, sized(IDLE_SCALE_SETS), 0).await?)].into()),
            Self::Crowded => {
                let memory = idle(contender, sized(IDLE_SCALE_SETS), sized(UNRELATED_PODS)).await?;
                Ok([(Measure::CrowdedMebibytes, memory)].into())
            }
            Self::Fleet => {
                let (.., tenth) = fleet(contender, sized(FLEET_SCALE_SETS / 10)).await?;
                let (memory, peak, cpu) = fleet(contender, sized(FLEET_SCALE_SETS)).await?;
                Ok([
                    (Measure::FleetMebibytes, memory),
                    (Measure::FleetPeakMebibytes, peak),
                    (Measure::FleetCpuMillis, cpu),
                    (Measure::TenthCpuMillis, tenth),
                ]
                .into())
            }
        }
    }
}

async fn start(contender: &Contender, scale_sets: usize, max_runners: usize) -> Result<World> {
    let mut world = World::prepare(contender, scale_sets, max_runners).await?;
    world.serve(contender, scale_sets).await?;
    Ok(world)
}

/// Seconds of CPU time so far.
struct Spent {
    contender: f64,
    policies: Option<f64>,
    machine: f64,
    unused: f64,
}

impl Spent {
    async fn by(world: &World) -> Result<Self> {
        let (machine, unused) = usage::machine_seconds()?;
        Ok(Self { contender: world.cpu_seconds()?, policies: world.policy_seconds().await?, machine, unused })
    }

    /// As percentages: how busy the machine has been, the contender's part of that, and the policies' part of that.
    async fn shares_since(self, world: &World, measures: [Measure; 3]) -> Result<Vec<(Measure, f64)>> {
        let now = Self::by(world).await?;
        let (contender, machine) = (now.contender - self.contender, now.machine - self.machine);
        let policies = now.policies.zip(self.policies).map(|(now, before)| now - before);
        // The floor has no process of its own.
        let own = (contender > 0.0).then_some(contender);
        let shares = [(Some(machine), machine + now.unused - self.unused), (own, machine), (policies, contender)];
        let percent = |(part, whole): (Option<f64>, f64)| Some(100.0 * part.filter(|_| whole > 0.0)? / whole);
        Ok(measures.into_iter().zip(shares).filter_map(|(measure, share)| Some((measure, percent(share)?))).collect())
    }
}

/// No node runs, so that the API server works for the contender alone.
async fn burst(contender: &Contender, jobs: usize) -> Result<Measured> {
    let (mut world, namespace) = (start(contender, 1, jobs + 1).await?, scale_set(0).0);
    let pods = Arrivals::watch(&world.kube, &namespace).await;
    // One job comes first. It warms everything up, and the floor copies its runner.
    world.github.queue(1, &workload(0));
    world.until("pods", 1, async |_| Ok(pods.times().len())).await?;
    tokio::time::sleep(SETTLING).await;
    let floor = match contender {
        Contender::Floor => Some((Pattern::of_runner_in(&world.kube, &namespace).await?, world.take_over().await?)),
        _ => None,
    };

    let (earlier, spent, began) = (pods.times().len(), Spent::by(&world).await?, Instant::now());
    match floor {
        Some((pattern, client)) => pattern.create_runners(&client, jobs).await?,
        None => drop(world.github.queue(jobs, &workload(0))),
    }
    world.until("pods", earlier + jobs, async |_| Ok(pods.times().len())).await?;

    let arrivals: Vec<f64> =
        pods.times().iter().skip(earlier).take(jobs).map(|time| (*time - began).as_secs_f64()).collect();
    let mut values = vec![(Measure::BurstSeconds, *arrivals.last().context("there is no pod")?)];
    let shares = [Measure::BurstBusyPercent, Measure::BurstOwnPercent, Measure::BurstPolicyPercent];
    values.extend(spent.shares_since(&world, shares).await?);
    Ok(Measured { values, arrivals })
}

async fn short_jobs(contender: &Contender, jobs: usize, max_runners: usize) -> Result<Measured> {
    let mut world = start(contender, 1, max_runners).await?;
    let (_node, secrets) = (node(&world), world.kube.count(Kind::SECRET).await?);
    let (audits, spent) = (world.audits()?, Spent::by(&world).await?);
    world.github.queue(jobs, &workload(0).lasting(SHORT_JOB));
    until_jobs_are(&mut world, jobs, JobState::Completed).await?;
    let shares = [Measure::JobsBusyPercent, Measure::JobsOwnPercent, Measure::JobsPolicyPercent];
    let (shares, record) = (spent.shares_since(&world, shares).await?, world.github.jobs());
    let (first, last) =
        (record.iter().map(|job| job.queued_at).min(), record.iter().filter_map(|job| job.finished_at).max());
    let seconds =
        last.zip(first).map(|(last, first)| last.duration_since(first).as_secs_f64()).context("no job ran")?;

    let mut measured = Measured::from([(Measure::JobsPerSecond, jobs as f64 / seconds)]);
    measured.values.extend(shares);
    // ARC can keep a surplus runner until its next empty poll.
    match until_runners_are_gone(&mut world, jobs, secrets).await {
        Ok(()) => measured
            .values
            .extend([Measure::JobsWrites, Measure::JobsSharedWrites].into_iter().zip(writes_each(&audits, jobs)?)),
        // Its rate holds all the same.
        Err(error) if matches!(contender, Contender::Arc(_)) => say(&format!("No writes are counted: {error:#}"))?,
        Err(error) => return Err(error),
    }
    Ok(measured)
}

async fn burst_writes(contender: &Contender, jobs: usize) -> Result<Measured> {
    let mut world = start(contender, 1, jobs).await?;
    let (_node, secrets, audits) = (node(&world), world.kube.count(Kind::SECRET).await?, world.audits()?);
    world.github.queue(jobs, &workload(0));
    until_jobs_are(&mut world, jobs, JobState::Running).await?;
    // Jobs last for long enough that no write about them is spared.
    world.settle().await?;
    world.github.release_all();
    until_jobs_are(&mut world, jobs, JobState::Completed).await?;
    until_runners_are_gone(&mut world, jobs, secrets).await?;
    let [own, shared] = writes_each(&audits, jobs)?;
    Ok([(Measure::BurstWrites, own), (Measure::BurstSharedWrites, shared)].into())
}

/// The writes for each job: to its runner's objects, and to all others.
fn writes_each(audits: &[Audit], jobs: usize) -> Result<[f64; 2]> {
    let mut writes = Vec::new();
    for audit in audits {
        writes.extend(audit.writes()?);
    }
    let own = ["ephemeralrunners", "pods", "secrets"];
    let of_runners =
        writes.iter().filter(|write| write.resource.split('/').next().is_some_and(|kind| own.contains(&kind))).count();
    Ok([of_runners, writes.len() - of_runners].map(|count| count as f64 / jobs as f64))
}

async fn neighbour(contender: &Contender, jobs: usize) -> Result<Measured> {
    let mut world = start(contender, NEIGHBOUR + 1, jobs.max(BURST_JOBS)).await?;
    let burst = Arrivals::watch(&world.kube, &scale_set(0).0).await;
    let quiet = Arrivals::watch(&world.kube, &scale_set(NEIGHBOUR).0).await;
    let one_job = async |world: &mut World| {
        let (earlier, began) = (quiet.times().len(), Instant::now());
        world.github.queue(1, &workload(NEIGHBOUR));
        world.until("pods", earlier + 1, async |_| Ok(quiet.times().len())).await?;
        let seconds = (*quiet.times().get(earlier).context("there is no pod")? - began).as_secs_f64();
        // The listener is then back in its poll, as a quiet one is.
        tokio::time::sleep(Duration::from_millis(300)).await;
        anyhow::Ok(seconds)
    };
    let (mut alone, mut disturbed) = (Vec::new(), Vec::new());
    for _ in 0..QUIET_JOBS {
        alone.push(one_job(&mut world).await?);
    }
    world.github.queue(jobs, &workload(0));
    world.until("pods", 1, async |_| Ok(burst.times().len())).await?;
    while disturbed.is_empty() || burst.times().len() < jobs {
        disturbed.push(one_job(&mut world).await?);
    }
    let (alone, disturbed) = median(alone).zip(median(disturbed)).context("no job ran")?;
    Ok([(Measure::QuietSeconds, alone), (Measure::DisturbedSeconds, disturbed)].into())
}

async fn idle(contender: &Contender, scale_sets: usize, unrelated_pods: usize) -> Result<f64> {
    let mut world = World::prepare(contender, scale_sets, FLEET_RUNNERS_EACH).await?;
    let others = Tenant::create(&world.kube, "others").await?;
    let pods = (0..unrelated_pods).map(async |number| {
        let metadata =
            json!({"namespace": others.namespace(), "name": format!("web-{number}"), "labels": {"app": "web"}});
        let spec = json!({"containers": [{"name": "web", "image": "web"}]});
        world
            .kube
            .create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
            .await
            .map(drop)
    });
    stream::iter(pods).buffer_unordered(32).try_collect::<()>().await?;
    world.serve(contender, scale_sets).await?;
    world.mebibytes()
}

/// The memory while every runner is busy and at its peak, and the milliseconds of CPU for each job from queue to cleanup.
async fn fleet(contender: &Contender, scale_sets: usize) -> Result<(f64, f64, f64)> {
    let mut world = start(contender, scale_sets, FLEET_RUNNERS_EACH).await?;
    let (_node, before, jobs) = (node(&world), world.cpu_seconds()?, scale_sets * FLEET_RUNNERS_EACH);
    let secrets = world.kube.count(Kind::SECRET).await?;
    for number in 0..scale_sets {
        world.github.queue(FLEET_RUNNERS_EACH, &workload(number));
    }
    until_jobs_are(&mut world, jobs, JobState::Running).await?;
    tokio::time::sleep(SETTLING).await;
    let memory = world.mebibytes()?;
    world.github.release_all();
    until_jobs_are(&mut world, jobs, JobState::Completed).await?;
    until_runners_are_gone(&mut world, jobs, secrets).await?;
    Ok((memory, world.peak_mebibytes()?, 1000.0 * (world.cpu_seconds()? - before) / jobs as f64))
}

fn node(world: &World) -> Node {
    let node = Node::beside(&world.kube, &world.github);
    node.serve("");
    node
}

async fn until_jobs_are(world: &mut World, jobs: usize, state: JobState) -> Result<()> {
    let reached = async |world: &World| {
        ensure!(world.github.jobs_in(JobState::Interrupted).is_empty(), "a job was ended");
        Ok(world.github.jobs_in(state).len())
    };
    world.until(&format!("jobs to be {state:?}"), jobs, reached).await
}

/// A runner's Secret is the last of its objects to go.
async fn until_runners_are_gone(world: &mut World, runners: usize, other_secrets: usize) -> Result<()> {
    let gone = async |world: &World| {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let left =
            world.kube.count(Kind::RUNNER).await? + world.kube.count(Kind::SECRET).await?.saturating_sub(other_secrets);
        Ok((2 * runners).saturating_sub(left))
    };
    let Err(error) = world.until("runners and their Secrets to go", 2 * runners, gone).await else { return Ok(()) };
    let left = world.kube.list(Kind::RUNNER, "", "").await?;
    let status = left.first().map(|runner| &runner["status"]);
    Err(error.context(format!("{} runners are left, the first with the status {}", left.len(), json!(status))))
}
