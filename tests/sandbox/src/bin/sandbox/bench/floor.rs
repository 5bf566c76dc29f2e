//! The floor: plain concurrent clients that create what a runner is made of, and decide nothing.

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use paddock_sandbox::{Kind, Kube, Manifest, Object};
use serde_json::{Value, json};

const CLIENTS: usize = 32;

/// A runner's objects as Paddock sends them.
pub(super) struct Pattern {
    runner: Value,
    secret: Value,
    pod: Value,
}

impl Pattern {
    /// From the one runner that the namespace holds, less what the API server has added.
    pub(super) async fn of_runner_in(kube: &Kube, namespace: &str) -> Result<Self> {
        let read = async |kind: Kind<'_>, field: &str| {
            let found = kube.list(kind, namespace, "app.kubernetes.io/component=runner").await?;
            let found = found.first().with_context(|| format!("there is no {} to copy", kind.name))?;
            let kept = ["namespace", "labels", "annotations", "finalizers", "ownerReferences"];
            let metadata: Value = kept.into_iter().map(|key| (key, found["metadata"][key].clone())).collect();
            anyhow::Ok(
                json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, field: found[field]}),
            )
        };
        let mut pod = read(Kind::POD, "spec").await?;
        let env = pod["spec"]["containers"][0]["env"].take();
        pod["spec"] = Manifest::new("", "", "").json()["spec"]["template"]["spec"].clone();
        pod["spec"]["restartPolicy"] = "Never".into();
        pod["spec"]["containers"][0]["env"] = env;
        Ok(Self { runner: read(Kind::RUNNER, "spec").await?, secret: read(Kind::SECRET, "data").await?, pod })
    }

    pub(super) async fn create_runners(&self, kube: &Kube, count: usize) -> Result<()> {
        let runners = (0..count).map(|number| self.create_runner(kube, format!("floor-runner-{number}")));
        stream::iter(runners).buffer_unordered(CLIENTS).try_collect().await
    }

    async fn create_runner(&self, kube: &Kube, name: String) -> Result<()> {
        let named = |object: &Value| {
            let mut object = object.clone();
            object["metadata"]["name"] = json!(name);
            object
        };
        let runner = kube.create(&named(&self.runner)).await?;
        for mut owned in [&self.secret, &self.pod].map(named) {
            let owner = &mut owned["metadata"]["ownerReferences"][0];
            (owner["name"], owner["uid"]) = (json!(name), json!(runner.uid()));
            kube.create(&owned).await?;
        }
        Ok(())
    }
}
