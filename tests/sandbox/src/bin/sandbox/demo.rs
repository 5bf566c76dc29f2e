//! The demo: one scale set, a burst of jobs, and the clean-up after it.

use std::io::BufRead;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use paddock_sandbox::github::{Credential, GitHub, JobState, Workload};
use paddock_sandbox::{
    Account, Behaviour, ControlPlane, Controller, Kind, ManagerRole, Manifest, Node, Tenant, eventually, paddock_crds,
    patience,
};
use tokio::sync::mpsc;

use crate::view::{Counts, View};

const OWNER: &str = "acme";
const NAMESPACE: &str = "runners";
const SCALE_SET: &str = "linux";
const SECRET: &str = "github";
const MIN_RUNNERS: usize = 2;
const MAX_RUNNERS: usize = 10;
const JOB_MILLISECONDS: std::ops::Range<u64> = 1000..3000;
const POD_START: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(200);

const INTRODUCTION: &str = "\
Paddock demo
  Real:       the paddock controller and its WebAssembly policy, etcd, kube-apiserver and
              kube-controller-manager
  Simulated:  GitHub and the node, so no container runs and no job does any work
  All of it stays on this machine. Your kubeconfig is neither read nor changed.
";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many jobs a burst has
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Keep running afterwards, to explore with kubectl
    #[arg(long)]
    keep: bool,
}

struct Demo {
    controller: Controller,
    _node: Node,
    github: GitHub,
    tenant: Tenant,
    plane: ControlPlane,
}

pub(crate) async fn run(options: &Options) -> Result<()> {
    let mut view = View::new();
    view.say(INTRODUCTION)?;
    view.say("Starting the control plane and the controller ...")?;
    let demo = Demo::start().await?;
    let outcome = demo.show(options, &mut view).await;
    outcome.with_context(|| format!("the controller's log ends:\n{}", demo.controller.log_tail()))
}

impl Demo {
    async fn start() -> Result<Self> {
        let plane = ControlPlane::start(&paddock_crds()?).await?;
        let kube = plane.cluster().admin().await?;
        let github = GitHub::start().await?;
        github.configure(|github| github.latency = Duration::from_millis(50));
        let node = Node::new(&kube)?;
        node.behave(Behaviour::SlowStart(POD_START));
        node.serve("");
        let account = Account::new("paddock-system", "paddock");
        let controller = Controller::install(plane.cluster(), account).await?;
        let tenant = Tenant::create(&kube, NAMESPACE).await?;
        tenant.grant(controller.account(), ManagerRole::Watching).await?;
        tenant.put_secret(SECRET, &github.token(OWNER).secret_data()).await?;
        controller.start()?;
        Ok(Self { controller, _node: node, github, tenant, plane })
    }

    async fn show(&self, options: &Options, view: &mut View) -> Result<()> {
        let before = self.tenant.inventory().await?;
        view.say(&format!(
            "Applying AutoscalingRunnerSet {NAMESPACE}/{SCALE_SET} \
             (minRunners {MIN_RUNNERS}, maxRunners {MAX_RUNNERS}) ..."
        ))?;
        let manifest = Manifest::new(SCALE_SET, &self.github.url(OWNER), SECRET);
        self.tenant.apply(&manifest.min(MIN_RUNNERS).max(MAX_RUNNERS)).await?;
        let spares = async || Ok((self.controller.ensure_not_crashed(), self.github.idle_runners()));
        let warm = |(alive, idle): &(Result<()>, Vec<_>)| alive.is_err() || idle.len() == MIN_RUNNERS;
        eventually("the spare runners", spares, warm).await?.0?;

        self.burst(options.jobs, view).await?;
        if options.keep {
            return self.keep(options.jobs, view).await;
        }
        view.say("Deleting the scale set ...")?;
        self.tenant.delete(Kind::SCALE_SET, SCALE_SET).await?;
        eventually("its objects to go", async || self.tenant.inventory().await, |now| *now == before).await?;
        let left = (self.github.scale_sets(), self.github.runners());
        ensure!(left.0.is_empty() && left.1.is_empty(), "GitHub still lists {left:#?}");
        view.say("Nothing is left in Kubernetes or on GitHub.")?;
        view.say("To look around with kubectl, run `make demo KEEP=1`.")
    }

    fn queue(&self, jobs: u16) {
        for _ in 0..jobs {
            let duration = Duration::from_millis(fastrand::u64(JOB_MILLISECONDS));
            self.github.queue(1, &Workload::new(OWNER, SCALE_SET).lasting(duration));
        }
    }

    async fn burst(&self, jobs: u16, view: &mut View) -> Result<()> {
        view.say(&format!("Queueing {jobs} jobs of 1 to 3 s each ...\n"))?;
        let start = Instant::now();
        self.queue(jobs);
        let (mut completed, mut progressed) = (0, start);
        while completed < usize::from(jobs) {
            let counts = self.refresh(view).await?;
            if counts.interrupted > 0 {
                bail!("a running job was interrupted");
            } else if counts.completed > completed {
                (completed, progressed) = (counts.completed, Instant::now());
            }
            ensure!(progressed.elapsed() < patience(), "no job completed in {:?}", patience());
        }
        let peak = self.github.scale_set(OWNER, SCALE_SET).map_or(0, |set| set.peak_runners);
        view.say(&format!(
            "\n{completed} jobs completed in {:.1} s, each on a fresh runner, at most {peak} at once.",
            start.elapsed().as_secs_f32()
        ))
    }

    async fn keep(&self, jobs: u16, view: &mut View) -> Result<()> {
        view.say(&format!(
            "\nStill running. In another terminal:\n\n  \
             export KUBECONFIG={}\n  \
             {} get autoscalingrunnersets,ephemeralrunners,pods -n {NAMESPACE}\n  \
             tail -f {}\n\n\
             Enter queues {jobs} more jobs. Ctrl-C stops everything.\n",
            self.plane.cluster().admin_kubeconfig().display(),
            kubectl(),
            self.controller.log_path().display(),
        ))?;
        // A plain thread, because the runtime would wait at exit for a read of its own.
        let (pressed, mut presses) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            std::io::stdin().lock().lines().map_while(Result::ok).try_for_each(|_| pressed.send(()))
        });
        loop {
            while presses.try_recv().is_ok() {
                self.queue(jobs);
                view.say(&format!("Queued {jobs} more jobs.\n"))?;
            }
            self.refresh(view).await?;
        }
    }

    async fn refresh(&self, view: &mut View) -> Result<Counts> {
        tokio::time::sleep(REFRESH).await;
        self.controller.ensure_not_crashed()?;
        let pods = self.tenant.list(Kind::POD).await?;
        let jobs = self.github.jobs();
        let in_state = |state| jobs.iter().filter(|job| job.state == state).count();
        let counts = Counts {
            waiting: in_state(JobState::Queued) + in_state(JobState::Assigned),
            running: in_state(JobState::Running),
            completed: in_state(JobState::Completed),
            interrupted: in_state(JobState::Interrupted),
            starting: pods.iter().filter(|pod| pod["status"]["phase"] == "Pending").count(),
            idle: self.github.idle_runners().len(),
        };
        view.show(counts)?;
        Ok(counts)
    }
}

/// In full, since the one that `make demo` provided is not on the other terminal's `PATH`.
fn kubectl() -> String {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|dir| dir.join("kubectl")).find(|p| p.is_file());
    found.map_or_else(|| "kubectl".to_owned(), |path| path.display().to_string())
}
