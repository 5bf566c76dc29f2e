//! The tutorial's own commands, with real Helm, kubectl and cargo. The controller runs outside its
//! pod, so this test mounts the ConfigMaps for it.

use std::env;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_e2e::{Kind, Scenario, Scratch, Setup, paddock_binary};
use tokio::process::Command;

use super::mount::{Files, project};

const TUTORIAL: &str = include_str!("../../../../../docs/tutorial.md");

/// What the tutorial expects its reader to have. The scenario has made the account and the CRDs.
const BEFOREHAND: &str = r#"
mkdir bin && ln -s "$(command -v helm4)" bin/helm
kubectl config set-context --current --namespace "$NAMESPACE"
helm4 install paddock "$CHART" -n paddock-system --set crds.install=false --set serviceAccount.create=false \
  --set serviceAccount.name=paddock
"#;

async fn shell(s: &Scenario, desk: &Path, script: &str) -> Result<String> {
    let (paddock, inherited) = (paddock_binary()?, env::var_os("PATH").unwrap_or_default());
    let own = paddock.parent().map(Path::to_owned).into_iter().chain([desk.join("bin")]);
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script]).current_dir(desk).stdin(Stdio::null()).kill_on_drop(true);
    bash.env("PATH", env::join_paths(own.chain(env::split_paths(&inherited)))?);
    bash.env("KUBECONFIG", desk.join("kubeconfig")).env("KUBECACHEDIR", desk.join("cache"));
    bash.env("NAMESPACE", s.tenant.namespace())
        .env("CHART", concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/paddock"));
    // As in the command line's own tests, whose builds this shares.
    bash.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/policies")).env("CARGO_NET_OFFLINE", "true");
    let output = bash.output().await?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    ensure!(output.status.success(), "{script}\nended with {}:\n{text}\n{}", output.status, s.controller.log_tail());
    Ok(text)
}

/// One sync of the chart's volumes, under the controller's own folder in place of `/etc/paddock`.
async fn mount(s: &Scenario) -> Result<()> {
    let root = s.controller.files().path();
    for (name, volume) in [("site", "modules/site"), ("paddock-config", "config")] {
        let Some(object) = s.kube.get(Kind::CONFIG_MAP, "paddock-system", name).await? else { continue };
        let mut files = Files::new();
        for (key, text) in object["data"].as_object().into_iter().flatten() {
            files.insert(key.clone(), text.as_str().unwrap_or_default().replace("/etc/paddock", "..").into_bytes());
        }
        for (key, text) in object["binaryData"].as_object().into_iter().flatten() {
            files.insert(key.clone(), BASE64_STANDARD.decode(text.as_str().unwrap_or_default())?);
        }
        project(&root.join(volume), &files)?;
    }
    Ok(())
}

/// Runs each `sh` block, and looks for the lines of a `text` block in the output before it.
async fn follow(s: &Scenario, desk: &Path) -> Result<()> {
    let mut output = String::new();
    for block in TUTORIAL.split("```").skip(1).step_by(2) {
        if let Some(script) = block.strip_prefix("sh\n") {
            output = shell(s, desk, script).await?;
        } else {
            for line in block.lines().skip(1) {
                ensure!(output.contains(line), "the tutorial promises `{line}`, but the output is:\n{output}");
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_tutorial_leads_from_a_new_project_to_a_reloaded_policy() -> Result<()> {
    let s = Scenario::prepare("tutorial", Setup { own_control_plane: true, ..Setup::default() }).await?;
    let desk = Scratch::new()?;
    desk.write("kubeconfig", std::fs::read(s.cluster.admin_kubeconfig())?)?;
    shell(&s, desk.path(), BEFOREHAND).await?;
    mount(&s).await?;
    s.controller.args(["--policy-config", "config/policies.yaml"]).start()?;
    s.tenant.apply(&s.manifest("ci")).await?;
    s.ready("ci").await?;

    let kubelet = async {
        loop {
            mount(&s).await?;
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        }
    };
    tokio::select! {
        result = follow(&s, desk.path()) => result?,
        failure = kubelet => return failure,
    }
    s.idle_runners(2).await?;
    s.finish()
}
