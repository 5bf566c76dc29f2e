//! The floor: plain concurrent clients that create what a runner is made of, and decide nothing.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use paddock_sandbox::{Kind, Kube, Manifest, Object};
use serde_json::{Value, json};

const CLIENTS: usize = 32;
/// About the size of the simulated GitHub's.
const JIT_CONFIG_BYTES: usize = 256;

pub(super) async fn create_runners(kube: &Kube, namespace: &str, count: usize) -> Result<()> {
    let runners = (0..count).map(|number| create_runner(kube, namespace, format!("floor-runner-{number}")));
    stream::iter(runners).buffer_unordered(CLIENTS).try_collect().await
}

async fn create_runner(kube: &Kube, namespace: &str, name: String) -> Result<()> {
    let object = |kind: Kind<'_>, owners: &Value| {
        let labels = json!({"actions.github.com/scale-set-name": "floor", "actions-ephemeral-runner": "True"});
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels, "ownerReferences": owners});
        json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata})
    };
    let mut runner = object(Kind::RUNNER, &json!([]));
    runner["spec"] =
        json!({"githubConfigUrl": "http://127.0.0.1/floor", "githubConfigSecret": "github", "runnerScaleSetId": 1});
    let runner = kube.create(&runner).await?;
    let owners =
        json!([{"apiVersion": runner["apiVersion"], "kind": runner["kind"], "name": name, "uid": runner.uid()}]);

    let mut secret = object(Kind::SECRET, &owners);
    secret["stringData"] = json!({"jitToken": "j".repeat(JIT_CONFIG_BYTES)});
    kube.create(&secret).await?;

    let mut pod = object(Kind::POD, &owners);
    pod["spec"] = Manifest::new("floor", "", "").json()["spec"]["template"]["spec"].clone();
    pod["spec"]["containers"][0]["env"] = json!([{"name": "ACTIONS_RUNNER_INPUT_JITCONFIG", "valueFrom": {"secretKeyRef": {"name": name, "key": "jitToken"}}}]);
    kube.create(&pod).await.map(drop)
}
