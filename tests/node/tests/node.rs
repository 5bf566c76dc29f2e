//! Paddock's life in a cluster, from `helm install` to `helm uninstall`, with real containers.

#![cfg(test)]

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, ensure};
use paddock_node::{CONTROLLER_IMAGE, Machine, NODE_ADDRESS, RUNNER_IMAGE, Shell, manual};
use paddock_sandbox::{
    Account, Kind, Kube, Object, eventually,
    github::{Credential, Endpoint, GitHub, JobId, JobState, Workload},
    patience,
};
use serde_json::{Value, json};

const README: &str = "README.md";
const MANUAL: &str = "docs/install.md";
// The names that those pages use.
const HOME: &str = "paddock-system";
const RUNNERS: &str = "runners";
const SCALE_SET: &str = "ci";

/// Two versions of the site's policy. The first leaves labels alone. The second cuts the digest off
/// the label `chart`, for a scale set that Flux manages.
const PASSIVE_MODULE: &str = "examples/listener-names/policy.wasm";
const CUTTING_MODULE: &str = "host/policy/builtin/flux.wasm";
const WHOLE_LABEL: &str = "shop-1.0_0123456789ab";
const CUT_LABEL: &str = "shop-1.0";

fn policies(mode: &str) -> Value {
    json!([{"configMap": {"name": "site-policy"}, "mode": mode}])
}

#[tokio::test(flavor = "multi_thread")]
async fn helm_installs_upgrades_and_removes_paddock_on_a_real_node() -> Result<()> {
    let machine = Machine::start().await?;
    let outcome = async {
        let site = Site::new(&machine).await?;
        site.install().await.context("installing")?;
        site.runs_jobs_under_its_own_account().await.context("running jobs")?;
        site.follows_its_policies_without_a_restart().await.context("changing policies")?;
        site.keeps_runners_through_upgrade_and_rollback().await.context("upgrading")?;
        site.leaves_only_the_crds().await.context("uninstalling")
    };
    outcome.await.inspect_err(|_| eprintln!("{}", machine.logs()))
}

struct Site<'a> {
    machine: &'a Machine,
    github: GitHub,
    kube: Kube,
    shell: Shell,
}

impl<'a> Site<'a> {
    async fn new(machine: &'a Machine) -> Result<Self> {
        let github = GitHub::start_on(NODE_ADDRESS).await?;
        let shell = machine.shell().with("IMAGE", CONTROLLER_IMAGE).with("GITHUB_URL", github.url("acme"));
        let shell = shell.with("GITHUB_TOKEN", &github.token("acme").secret_data()["github_token"]);
        Ok(Self { machine, github, kube: machine.cluster().admin().await?, shell })
    }

    /// The README's commands, with a values file added to each.
    async fn install(&self) -> Result<()> {
        let restricted = "pod-security.kubernetes.io/enforce=restricted";
        self.shell
            .run(&format!("kubectl create namespace {HOME}; kubectl label namespace {HOME} {restricted}"))
            .await?;

        // The pod has to start although the site's ConfigMap does not exist yet.
        self.run_with_values("helm install paddock ", json!({"policies": policies("enforce")})).await?;
        self.publish(PASSIVE_MODULE).await?;

        let runner = json!({"name": "runner", "image": RUNNER_IMAGE, "command": ["/home/runner/run.sh"]});
        let labels = json!({"chart": WHOLE_LABEL, "helm.toolkit.fluxcd.io/name": SCALE_SET});
        let values = json!({"labels": labels, "template": {"spec": {"containers": [runner]}}});
        self.run_with_values("helm install ci ", values).await
    }

    async fn runs_jobs_under_its_own_account(&self) -> Result<()> {
        let audit = self.machine.cluster().audit(&Account::new(HOME, "paddock").user())?;
        let jobs = self.github.queue(3, &Workload::new("acme", SCALE_SET).lasting(Duration::ZERO));
        for job in jobs {
            self.wait_for(job, JobState::Completed).await?;
        }
        eventually("the runners to go", async || self.runner_uids().await, BTreeSet::is_empty).await?;

        let requests = audit.requests()?;
        let made_pods = requests.iter().filter(|request| request.verb == "create" && request.resource == "pods");
        ensure!(made_pods.count() >= 3, "the account did not create the pods: {requests:#?}");
        let refused: Vec<_> = requests.iter().filter(|request| request.status == 403).collect();
        ensure!(refused.is_empty(), "the charts grant too little: {refused:#?}");
        Ok(())
    }

    async fn follows_its_policies_without_a_restart(&self) -> Result<()> {
        let controller = self.controller_container().await?;
        ensure!(self.next_runners_label().await? == WHOLE_LABEL, "the label should reach runners whole at first");

        self.publish(CUTTING_MODULE).await?;
        let label = async || self.next_runners_label().await;
        eventually("the edited ConfigMap to apply", label, |label| label == CUT_LABEL).await?;

        self.upgrade(&format!("--set-json 'policies={}'", policies("shadow"))).await?;
        eventually("the edited value to apply", label, |label| label == WHOLE_LABEL).await?;

        ensure!(self.controller_container().await? == controller, "the controller was restarted");
        Ok(())
    }

    async fn keeps_runners_through_upgrade_and_rollback(&self) -> Result<()> {
        let spare =
            format!("helm upgrade {SCALE_SET} charts/paddock-scale-set -n {RUNNERS} --reuse-values --set minRunners=1");
        self.shell.run(&spare).await?;
        let job = self.start_job().await?;
        eventually("a spare runner", async || Ok(self.github.idle_runners()), |idle| idle.len() == 1).await?;
        let runners = eventually("two pods", async || self.runner_uids().await, |pods| pods.len() == 2).await?;

        let first = self.controller_container().await?;
        self.upgrade("--set image.tag=next").await?;
        let second = self.successor_of(&first).await?;
        ensure!(self.runner_uids().await? == runners, "the upgrade replaced a runner");
        self.helm("helm rollback paddock", &format!("--namespace {HOME} --wait")).await?;
        self.successor_of(&second).await?;
        ensure!(self.runner_uids().await? == runners, "the rollback replaced a runner");

        self.github.release(job);
        self.wait_for(job, JobState::Completed).await?;
        self.next_runners_label().await.map(drop)
    }

    async fn leaves_only_the_crds(&self) -> Result<()> {
        self.shell.run(&manual::step(MANUAL, "helm uninstall ci ")?).await?;
        ensure!(self.github.scale_sets().is_empty() && self.github.runners().is_empty(), "GitHub still has records");
        ensure!(self.github.violations().is_empty(), "{:?}", self.github.violations());
        ensure!(self.github.jobs_in(JobState::Interrupted).is_empty(), "a job was ended");

        let inventory = format!(
            "kinds=$(kubectl api-resources --namespaced --verbs list --output name | grep -v ^events | paste -sd ,)
             for namespace in {HOME} {RUNNERS}; do kubectl get $kinds --namespace $namespace --output name; done
             kubectl get clusterroles,clusterrolebindings --output name | grep paddock || true"
        );
        // Kubernetes makes the first two, and the site made the third.
        let others = ["serviceaccount/default", "configmap/kube-root-ca.crt", "configmap/site-policy"];
        let clean = |found: &String| found.lines().all(|name| others.contains(&name));
        eventually("all else to go", async || self.shell.run(&inventory).await, clean).await?;
        ensure!(self.kube.list(Kind::CRD, "", "").await?.len() == 4, "the CRDs should stay");
        Ok(())
    }

    async fn run_with_values(&self, words: &str, values: Value) -> Result<()> {
        let step = manual::step(README, words)?;
        ensure!(step == manual::step(MANUAL, words)?, "{README} and {MANUAL} differ on `{words}`");
        self.machine.files().write("values.json", values.to_string())?;
        self.helm(&step, "--values ~/values.json").await
    }

    async fn helm(&self, command: &str, arguments: &str) -> Result<()> {
        self.shell.run(&format!("{command} {arguments} --timeout {}s", patience().as_secs())).await.map(drop)
    }

    async fn publish(&self, module: &str) -> Result<()> {
        let step = manual::step(MANUAL, "kubectl create configmap site-policy")?;
        self.shell.run(&format!("cp {module} ~/policy.wasm; cd; {step}")).await.map(drop)
    }

    async fn upgrade(&self, arguments: &str) -> Result<()> {
        self.helm(&manual::step(MANUAL, "helm upgrade paddock ")?, arguments).await
    }

    async fn wait_for(&self, job: JobId, state: JobState) -> Result<()> {
        let probe = async || self.github.job(job).context("no such job");
        eventually(&format!("a job to be {state:?}"), probe, |job| job.state == state).await.map(drop)
    }

    async fn start_job(&self) -> Result<JobId> {
        let job = self.github.queue(1, &Workload::new("acme", SCALE_SET))[0];
        self.wait_for(job, JobState::Running).await?;
        Ok(job)
    }

    /// Runs a job, and returns its pod's label `chart`.
    async fn next_runners_label(&self) -> Result<String> {
        let job = self.start_job().await?;
        let name = self.github.job(job).and_then(|job| job.runner).context("the job has no runner")?;
        let pod = self.kube.get(Kind::POD, RUNNERS, &name).await?.context("the runner has no pod")?;
        self.github.release(job);
        self.wait_for(job, JobState::Completed).await?;
        Ok(pod.label("chart").unwrap_or_default().to_owned())
    }

    async fn runner_uids(&self) -> Result<BTreeSet<String>> {
        let pods = self.kube.list(Kind::POD, RUNNERS, "").await?;
        Ok(pods.iter().filter(|pod| !pod.is_deleting()).map(|pod| pod.uid().to_owned()).collect())
    }

    /// The id of the controller's container, once there is only one pod. A restart changes it.
    async fn controller_container(&self) -> Result<Value> {
        let pods =
            eventually("one controller", async || self.kube.list(Kind::POD, HOME, "").await, |pods| pods.len() == 1)
                .await?;
        let status = &pods[0]["status"]["containerStatuses"][0];
        ensure!(status["restartCount"] == 0 && status["containerID"].is_string(), "the controller crashed: {status}");
        Ok(status["containerID"].clone())
    }

    /// Waits until another controller has taken over, and has had three polls' time to do harm.
    async fn successor_of(&self, previous: &Value) -> Result<Value> {
        let current =
            eventually("a new controller", async || self.controller_container().await, |id| id != previous).await?;
        let polls =
            async || Ok(self.github.calls_to(Endpoint::Poll).iter().filter(|poll| poll.status == Some(202)).count());
        let before = polls().await?;
        eventually("the new controller to listen", polls, |count| *count >= before + 3).await?;
        Ok(current)
    }
}
