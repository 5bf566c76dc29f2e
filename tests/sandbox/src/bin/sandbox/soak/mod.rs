//! The soak: many jobs over many scale sets while things break, and a count of what went wrong.
//!
//! `fleet` is the world, `chaos` breaks it, and `report` judges what is left.

mod chaos;
mod fleet;
mod report;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use paddock_sandbox::github::JobState;
use paddock_sandbox::{Object, patience};

use crate::view::say;
use chaos::{Chaos, SWAP_LABEL};
use fleet::Fleet;
use report::{Report, Sample};

const TICK: Duration = Duration::from_millis(500);
/// Unfinished jobs for each scale set. Bursts fall unevenly, so sets both fill up and run dry.
const BACKLOG: usize = 8;
const LARGEST_BURST: usize = 15;
const JOB_MILLISECONDS: std::ops::Range<u64> = 0..3000;
const PROGRESS_LINES: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many jobs to run
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(200..))]
    jobs: u32,
    /// How many scale sets share them
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    scale_sets: u16,
    /// Queue no more jobs after this many minutes, and fail if some were left out
    #[arg(long, default_value_t = 60)]
    minutes: u32,
    /// Picks the jobs and the faults. Timing still differs between runs
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) async fn run(options: &Options) -> Result<()> {
    let Options { jobs, scale_sets, seed, .. } = options;
    say(&format!("Soak: {jobs} jobs over {scale_sets} scale sets, seed {seed}. GitHub and the node are simulated."))?;
    let mut fleet = Fleet::start(usize::from(*scale_sets)).await?;
    let outcome = async {
        let report = soak(&mut fleet, options).await?;
        say(&report.to_string())?;
        report.verdict()
    };
    outcome
        .await
        .with_context(|| format!("the soak failed; the controller's log ends:\n{}", fleet.controller.log_tail()))
}

async fn soak(fleet: &mut Fleet, options: &Options) -> Result<Report> {
    let wanted = usize::try_from(options.jobs)?;
    let mut random = fastrand::Rng::with_seed(options.seed);
    let mut chaos = Chaos::new(wanted, random.fork());
    let (start, limit) = (Instant::now(), Duration::from_secs(60) * options.minutes);
    let (mut queued, mut ended, mut progressed, mut samples) = (0, 0, start, Vec::new());

    // A stall is over once nothing has ended for longer than any back-off. What is left then is lost.
    while progressed.elapsed() < patience() * 2 {
        while queued < wanted && queued - ended < BACKLOG * fleet.scale_sets() && start.elapsed() < limit {
            let (set, burst) = (random.usize(..fleet.scale_sets()), random.usize(1..=LARGEST_BURST));
            for _ in 0..burst.min(wanted - queued) {
                fleet.queue(set, Duration::from_millis(random.u64(JOB_MILLISECONDS)));
                queued += 1;
            }
        }
        if ended == queued {
            break;
        }
        tokio::time::sleep(TICK).await;
        fleet.controller.ensure_not_crashed()?;

        let now = fleet.github.jobs_in(JobState::Completed).len() + fleet.github.jobs_in(JobState::Interrupted).len();
        let sample = Sample { ended: now, resident_kib: fleet.resident_kib()? };
        if now * PROGRESS_LINES / wanted > ended * PROGRESS_LINES / wanted {
            say(&format!("{:>6} s  {sample}", start.elapsed().as_secs()))?;
        }
        if now > ended {
            samples.push(sample);
        }
        let moved = std::mem::replace(&mut ended, now) < now;
        chaos.advance(fleet, ended).await?;
        if moved {
            progressed = Instant::now();
        }
    }
    fleet.github.heal();
    ensure!(fleet.node.history().iter().any(|pod| pod.label(SWAP_LABEL).is_some()), "no policy swap took effect");

    let (elapsed, jobs) = (start.elapsed(), fleet.github.jobs());
    let interrupted = jobs.iter().filter(|job| job.state == JobState::Interrupted);
    let (evicted, ended_by_controller): (Vec<_>, Vec<_>) =
        interrupted.partition(|job| job.runner.as_ref().is_some_and(|runner| chaos.has_evicted(runner)));
    let lost = jobs.iter().filter(|job| !matches!(job.state, JobState::Completed | JobState::Interrupted));
    Ok(Report {
        wanted,
        queued,
        elapsed,
        faults: chaos.summary(),
        evicted: evicted.len(),
        lost: lost.map(|job| format!("{job:?}")).collect(),
        ended_by_controller: ended_by_controller.iter().map(|job| format!("{job:?}")).collect(),
        leaks: fleet.wind_down().await?,
        violations: fleet.violations(),
        samples,
    })
}
