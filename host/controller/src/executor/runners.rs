//! Creating and removing runners.

use std::time::Duration;

use paddock_api::{
    ConfigUrl, Kind, ObjectName, keys,
    meta::ObjectMeta,
    pod::{Pod, PodState},
};
use paddock_github::ErrorKind;
use paddock_plan::{Failure, FailureClass, Launch, Outcome, RunnerRef};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Executor;
use crate::{
    cluster::{ApiError, Patch, Query},
    pacing::Turn,
    store::Source,
    supervisor::Shared,
};

/// How long a launch keeps its registration while the API server turns its Secret away.
const SECRET_PATIENCE: Duration = Duration::from_mins(1);

impl Executor {
    pub(super) async fn check_template(&self, pod: &Value) -> Result<(), Failure> {
        match self.cluster().create(self.namespace(), Kind::Pod, pod, true).await.map_err(Failure::from) {
            // Quota is checked after validation, and a full one says nothing against the template.
            Err(failure) if !matches!(failure.class, FailureClass::QuotaExceeded | FailureClass::Stale) => Err(failure),
            _ => Ok(()),
        }
    }

    /// The runner's object comes first, so that whatever a crash leaves on GitHub can be found by its name.
    pub(super) async fn launch(&self, launch: &Launch) -> Result<Outcome, Failure> {
        let github = self.github()?;
        let turn = self.turn_to_register(&launch.runner)?;
        let admitted = self.shared.gates.admit_launch(&self.places).await;
        let runner = self.create(Kind::Runner, &launch.manifest.unpack()).await?;
        drop(admitted);
        let jit = github.register_runner(launch.runner.scale_set_id, &launch.runner.name, &launch.work_folder).await?;
        drop(turn);
        let id = jit.runner.id;
        self.store_jit_config(&launch.secret_with(&runner, id, jit.encoded.expose_secret())).await?;
        self.start_pod(&launch.pod_with(&runner, id), Some(id)).await
    }

    /// Only this task has the JIT config, and GitHub rations registrations, so a 429 is waited out here.
    async fn store_jit_config(&self, secret: &Value) -> Result<(), ApiError> {
        let deadline = Instant::now() + SECRET_PATIENCE;
        loop {
            match self.create(Kind::Secret, secret).await {
                Err(ApiError::Throttled { retry_after }) if Instant::now() + retry_after.unsigned_abs() <= deadline => {
                    sleep(retry_after.unsigned_abs()).await;
                }
                result => return result.map(drop),
            }
        }
    }

    fn turn_to_register(&self, runner: &RunnerRef) -> Result<Option<Turn<'_>>, Failure> {
        let Shared { context, claims, pacer, .. } = &self.shared;
        let url = runner.url.parse::<ConfigUrl>().map_or_else(|_| runner.url.clone(), |url| url.identity());
        let uid = &self.slot.key.uid;
        let has_neighbours = claims.has_neighbours(&url, &self.ca, uid);
        pacer.take_turn(context.tenancy.registration_limit, (url, self.ca.clone()), uid, has_neighbours)
    }

    pub(super) async fn start_pod(&self, pod: &Value, runner_id: Option<i64>) -> Result<Outcome, Failure> {
        match self.create(Kind::Pod, pod).await {
            Ok(_) => Ok(runner_id.map_or(Outcome::Done, |runner_id| Outcome::Launched { runner_id })),
            Err(refusal @ (ApiError::Forbidden(_) | ApiError::Invalid(_) | ApiError::Throttled { .. })) => {
                Ok(Outcome::PodRefused { runner_id, failure: refusal.into() })
            }
            Err(doubt) => {
                // If the pod exists after all, knowing it now saves the runner from being taken for lost.
                let name = ObjectName::new(Kind::Pod, pod["metadata"]["name"].as_str().unwrap_or_default());
                if let Some(found) =
                    self.cluster().get(self.namespace(), &name).await.ok().filter(|pod| self.is_ours(pod))
                {
                    self.slot.put(Kind::Pod, &found, Source::Reply);
                }
                Err(doubt.into())
            }
        }
    }

    pub(super) async fn deregister(&self, runner: &RunnerRef) -> Result<Outcome, Failure> {
        let id = match runner.id {
            Some(id) => Some(id),
            None => self.find(runner).await?,
        };
        let Some(id) = id else { return Ok(Outcome::Done) };
        match self.github()?.remove_runner(id).await {
            Ok(()) => Ok(Outcome::Done),
            Err(error) if error.kind == ErrorKind::JobStillRunning => Ok(Outcome::Busy),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn verify(&self, runner: &RunnerRef) -> Result<Outcome, Failure> {
        let known = match runner.id {
            Some(id) => self.github()?.get_runner(id).await?.is_some(),
            None => self.find(runner).await?.is_some(),
        };
        Ok(if known { Outcome::Done } else { Outcome::Forgotten })
    }

    /// Names are shared by all scale sets under a URL, so a namesake elsewhere is not this runner.
    async fn find(&self, runner: &RunnerRef) -> Result<Option<i64>, Failure> {
        let found = self.github()?.find_runner(&runner.name).await?;
        Ok(found.filter(|found| found.scale_set_id == Some(runner.scale_set_id)).map(|found| found.id))
    }

    pub(super) async fn remove_runner(
        &self,
        name: &str,
        uid: &str,
        confirm_no_pod: bool,
        sweep_hooks: bool,
    ) -> Result<(), Failure> {
        if confirm_no_pod {
            self.confirm_no_pod(name).await?;
        }
        if sweep_hooks {
            self.sweep_hooks(name).await?;
        }
        let runner = ObjectName::new(Kind::Runner, name);
        if let Some(left) = self.delete(&runner, uid).await? {
            let others = left.others_finalizers();
            let patch = json!({"metadata": {"resourceVersion": left.resource_version, "finalizers": others}});
            self.patch(&runner, uid, Patch::Merge(&patch)).await?;
        }
        Ok(())
    }

    async fn confirm_no_pod(&self, name: &str) -> Result<(), Failure> {
        let found = self.cluster().list(&Query::new(Kind::Pod, Some(self.namespace())).named(name)).await?;
        let alive = found.iter().filter_map(Pod::decode).any(|pod| {
            !pod.metadata.is_terminating() && matches!(pod.state, PodState::Waiting(_) | PodState::Running { .. })
        });
        if alive { Err(Failure::new(FailureClass::Stale, "its pod is alive")) } else { Ok(()) }
    }

    /// The container hooks leave a job's pods and Secrets behind when their runner dies.
    async fn sweep_hooks(&self, runner: &str) -> Result<(), ApiError> {
        for kind in [Kind::Pod, Kind::Secret] {
            let query = Query::new(kind, Some(self.namespace())).labelled(format!("{}={runner}", keys::HOOK_OWNER));
            let sweep = async {
                for left in self.cluster().list(&query.metadata_only()).await?.iter().filter_map(ObjectMeta::of) {
                    self.cluster().delete(self.namespace(), &ObjectName::new(kind, left.name), &left.uid).await?;
                }
                Ok(())
            };
            match sweep.await {
                Err(ApiError::Forbidden(cause)) => {
                    tracing::warn!("cannot clean up after the hooks of {runner}: {cause}")
                }
                other => other?,
            }
        }
        Ok(())
    }
}
