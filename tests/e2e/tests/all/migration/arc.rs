//! Plays ARC: makes the objects that its controller makes, and holds the session that its listener holds.

use anyhow::Result;
use paddock_e2e::{Cascade, GitHub, Kind, OWNER, Object, Scenario, by_hand::Listening};
use serde_json::{Value, json};

pub(super) const DEPLOYMENT: Kind<'_> = Kind::new("apps/v1", "Deployment");
/// ARC's namespace and account are those under which the scenario runs Paddock, as after an upgrade in place.
pub(crate) const HOME: &str = "paddock-system";
pub(crate) const CONTROLLER: &str = "arc-gha-rs-controller";
pub(super) const LISTENER: &str = "ci-754b578d-listener";
/// Keeps the listener's pod, as a process does that has yet to exit.
const EXITING: &str = "example.com/exiting";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Up to 0.11: the JIT config is in the runner's status, and the request id marks a job.
    #[cfg_attr(not(feature = "arc"), expect(dead_code, reason = "it takes ARC's own CRDs"))]
    Old,
    Recent,
}

pub(crate) fn deployment(account: &str, flags: &[&str]) -> Value {
    let selector = json!({
        "app.kubernetes.io/name": "gha-rs-controller",
        "app.kubernetes.io/namespace": HOME,
        "app.kubernetes.io/instance": "arc",
    });
    let mut labels = selector.clone();
    labels["app.kubernetes.io/part-of"] = json!("gha-rs-controller");
    let args = [&["--auto-scaling-runner-set-only"], flags].concat();
    let manager = json!({"name": "manager", "image": "arc", "command": ["/manager"], "args": args});
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"serviceAccountName": account, "containers": [manager]}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": HOME, "name": CONTROLLER, "labels": labels},
        "spec": {"replicas": 1, "selector": {"matchLabels": selector}, "template": template},
    })
}

/// The pod of a Deployment, which nothing else in this cluster would make.
pub(super) fn pod_of(deployment: &Value) -> Value {
    let mut pod = deployment["spec"]["template"].clone();
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    (pod["metadata"]["namespace"], pod["metadata"]["name"]) = (json!(deployment.namespace()), json!(CONTROLLER));
    pod
}

pub(super) async fn end_controller(s: &Scenario) -> Result<()> {
    s.kube.delete(Kind::POD, HOME, CONTROLLER, Cascade::Background).await
}

/// The scale set `ci` of the scenario's tenant, as ARC runs it.
pub(super) struct Arc<'a> {
    s: &'a Scenario,
    shape: Shape,
    scale_set: Value,
    listening: Listening<&'a GitHub>,
}

impl<'a> Arc<'a> {
    pub(super) async fn register(s: &'a Scenario, shape: Shape) -> Result<Self> {
        let listening = Listening::on(&s.github).await?;
        listening.poll(0, 5).await?;
        let metadata = json!({
            "finalizers": ["autoscalingrunnerset.actions.github.com/finalizer"],
            "annotations": {
                "runner-scale-set-id": "1",
                "actions.github.com/runner-group-name": "Default",
                "actions.github.com/runner-scale-set-name": "ci",
                "actions.github.com/change-hash": "6b7f",
            },
        });
        let scale_set = s.tenant.patch(Kind::SCALE_SET, "ci", &json!({"metadata": metadata})).await?;
        let arc = Self { s, shape, scale_set, listening };
        arc.make_listener().await?;
        Ok(arc)
    }

    fn object(&self, kind: Kind<'_>, namespace: &str, name: &str, owner: Option<&Value>, mut body: Value) -> Value {
        (body["apiVersion"], body["kind"]) = (json!(kind.api_version), json!(kind.name));
        let metadata = &mut body["metadata"];
        (metadata["namespace"], metadata["name"]) = (json!(namespace), json!(name));
        metadata["labels"]["actions.github.com/scale-set-name"] = json!("ci");
        metadata["labels"]["actions.github.com/scale-set-namespace"] = json!(self.s.tenant.namespace());
        if let Some(owner) = owner {
            metadata["ownerReferences"] = json!([{
                "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid(),
                "controller": true, "blockOwnerDeletion": true,
            }]);
        }
        body
    }

    async fn make(
        &self,
        kind: Kind<'_>,
        namespace: &str,
        name: &str,
        owner: Option<&Value>,
        body: Value,
    ) -> Result<Value> {
        self.s.kube.create(&self.object(kind, namespace, name, owner, body)).await
    }

    async fn make_listener(&self) -> Result<()> {
        let tenant = self.s.tenant.namespace();
        let listener = json!({
            "metadata": {"finalizers": ["autoscalinglistener.actions.github.com/finalizer"]},
            "spec": {"autoscalingRunnerSetNamespace": tenant, "autoscalingRunnerSetName": "ci", "runnerScaleSetId": 1},
        });
        let listener = self.make(Kind::LISTENER, HOME, LISTENER, None, listener).await?;
        let pod = json!({"metadata": {"finalizers": [EXITING]}, "spec": {"containers": [{"name": "listener", "image": "arc"}]}});
        self.make(Kind::POD, HOME, LISTENER, Some(&listener), pod).await?;
        self.make(Kind::SERVICE_ACCOUNT, HOME, LISTENER, Some(&listener), json!({})).await?;
        for suffix in
            ["-config", "-proxy", ""].into_iter().filter(|suffix| !suffix.is_empty() || self.shape == Shape::Old)
        {
            let copy = json!({"stringData": {"github_token": self.s.token.value}});
            self.make(Kind::SECRET, HOME, &format!("{LISTENER}{suffix}"), Some(&listener), copy).await?;
        }
        let metadata =
            json!({"labels": {"auto-scaling-listener-name": LISTENER, "auto-scaling-listener-namespace": HOME}});
        self.make(Kind::ROLE, tenant, LISTENER, None, json!({"metadata": metadata})).await?;
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": LISTENER});
        self.make(Kind::ROLE_BINDING, tenant, LISTENER, None, json!({"metadata": metadata, "roleRef": role})).await?;
        Ok(())
    }

    fn runner_spec(&self) -> Value {
        json!({
            "githubConfigUrl": format!("{}/", self.s.github.url(OWNER)),
            "githubConfigSecret": self.scale_set["spec"]["githubConfigSecret"],
            "runnerScaleSetId": 1,
            "spec": self.scale_set["spec"]["template"]["spec"],
        })
    }

    pub(super) async fn runner_set(&self, name: &str) -> Result<Value> {
        let body = json!({
            "metadata": {"finalizers": ["ephemeralrunner.actions.github.com/finalizer"]},
            "spec": {"replicas": 2, "patchID": 3, "ephemeralRunnerSpec": self.runner_spec()},
        });
        let set = self.make(Kind::RUNNER_SET, self.s.tenant.namespace(), name, Some(&self.scale_set), body).await?;
        let proxy = json!({"stringData": {"no_proxy": "example.com"}});
        self.make(Kind::SECRET, set.namespace(), &format!("{name}-runner-proxy"), Some(&set), proxy).await?;
        Ok(set)
    }

    /// A registered runner that has no pod yet, with its Secret.
    pub(super) async fn registered_runner(&self, set: &Value, suffix: &str) -> Result<Value> {
        let name = format!("{}-runner-{suffix}", set.name());
        let finalizers = ["finalizer", "runner-registration-finalizer"]
            .map(|end| format!("ephemeralrunner.actions.github.com/{end}"));
        let body = json!({"metadata": {"finalizers": finalizers}, "spec": self.runner_spec()});
        let runner = self.make(Kind::RUNNER, set.namespace(), &name, Some(set), body).await?;
        let (_, jit) = self.listening.register(&name).await?;
        let secret = json!({"stringData": {"jitToken": jit["encodedJITConfig"]}});
        self.make(Kind::SECRET, set.namespace(), &name, Some(&runner), secret).await?;
        let mut status = json!({"runnerId": jit["runner"]["id"], "runnerName": name});
        if self.shape == Shape::Old {
            (status["runnerJITConfig"], status["failures"]) = (jit["encodedJITConfig"].clone(), json!({"2f1c": true}));
        }
        self.s.kube.patch_status(&runner, &status).await
    }

    pub(super) async fn runner(&self, set: &Value, suffix: &str) -> Result<Value> {
        let runner = self.registered_runner(set, suffix).await?;
        let secret = json!({"secretKeyRef": {"name": runner.name(), "key": "jitToken"}});
        let env = [json!({"name": "ACTIONS_RUNNER_INPUT_JITCONFIG", "valueFrom": secret})];
        let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "runner", "image": "runner", "env": env}]}});
        self.make(Kind::POD, runner.namespace(), runner.name(), Some(&runner), pod).await?;
        self.s.kube.patch_status(&runner, &json!({"phase": "Running", "ready": true})).await
    }

    /// Notes a job on a runner, as the listener does.
    pub(super) async fn note_job(&self, runner: &Value) -> Result<()> {
        let job = if self.shape == Shape::Old { json!({"jobRequestId": 7}) } else { json!({"jobId": "4c1e"}) };
        self.s.kube.patch_status(runner, &job).await.map(drop)
    }

    /// Takes in all news, which a later listener then never hears.
    pub(super) async fn listen(&self) -> Result<()> {
        while let (200, message) = self.listening.poll(0, 5).await? {
            self.listening.acknowledge(&message).await?;
        }
        Ok(())
    }

    pub(super) async fn listener_is_told_to_exit(&self) -> Result<()> {
        let told = async || Ok(self.s.kube.get(Kind::POD, HOME, LISTENER).await?.is_some_and(|pod| pod.is_deleting()));
        self.s.eventually("the listener's pod to be deleted", told, |told| *told).await.map(drop)
    }

    pub(super) async fn listener_exits(&self) -> Result<()> {
        self.listener_is_told_to_exit().await?;
        self.listening.close_session().await?;
        self.s.kube.patch(Kind::POD, HOME, LISTENER, &json!({"metadata": {"finalizers": []}})).await.map(drop)
    }
}
