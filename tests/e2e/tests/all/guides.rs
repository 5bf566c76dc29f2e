//! The manifests and commands in the guides work.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use paddock_e2e::{JobState, Kind, OWNER, Scenario, Setup, items, parse_manifests};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::releases::{self, ROOT};

/// The YAML of a guide, pointed at the scenario's GitHub.
fn manifests(s: &Scenario, guide: &str) -> Result<Vec<Value>> {
    let text = std::fs::read_to_string(format!("{ROOT}/docs/{guide}"))?
        .replace("https://github.com/acme", &s.github.url(OWNER))
        .replace("YOUR_TOKEN", &s.token.value);
    let blocks = text.split("```yaml\n").skip(1).filter_map(|block| block.split("```").next());
    parse_manifests(&blocks.collect::<Vec<_>>().join("---\n"))
}

/// Runs the shell block of a guide that holds `words`, in the scenario's namespace.
async fn run(s: &Scenario, guide: &str, words: &str) -> Result<()> {
    let text = std::fs::read_to_string(format!("{ROOT}/docs/{guide}"))?;
    let mut blocks = text.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
    let namespace = format!("--namespace {}", s.tenant.namespace());
    let script = blocks.find(|block| block.contains(words)).context("no such block")?;
    let script = script.replace("--namespace runners", &namespace).replace("--namespace argocd", &namespace);
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(ROOT);
    shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell.env("HOME", s.controller.files().path()).env("KUBECONFIG", s.cluster.admin_kubeconfig());
    let output = shell.output().await?;
    ensure!(output.status.success(), "{script}{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// Renders both charts. `paddock check` then finds the vault bound, and does not try it.
async fn vault_values_fit_together(s: &Scenario, values: &[Value]) -> Result<()> {
    let [controller, scale_set] = values else { anyhow::bail!("expected the values of two charts") };
    let chart = [format!("{ROOT}/charts/paddock"), releases::values_file(s, &rebound(s, controller))?];
    let mut rendered = releases::helm(s, &s.tenant, "helm4 template paddock", &chart).await?;
    rendered += &releases::helm(s, &s.tenant, "helm4 template vaulted", &releases::chart(s, scale_set)?).await?;
    let file = s.controller.files().write("vault.yaml", rendered)?;
    let mut check = Command::new(paddock_e2e::paddock_binary()?);
    let report =
        String::from_utf8(check.args(["check", "--local", "-f"]).arg(file).env_clear().output().await?.stdout)?;
    ensure!(report.contains("The vault is bound to this namespace"), "{report}");
    Ok(())
}

fn rebound(s: &Scenario, controller: &Value) -> Value {
    let mut values = controller.clone();
    values["vaults"][0]["namespaces"] = json!([s.tenant.namespace()]);
    values
}

#[tokio::test]
async fn their_scale_sets_run_jobs_under_their_policies() -> Result<()> {
    let s = Scenario::prepare("guides", Setup::default()).await?;
    let (objects, values): (Vec<_>, Vec<_>) =
        manifests(&s, "credentials.md")?.into_iter().partition(|block| block["kind"].is_string());
    releases::apply(&s.tenant, &objects).await?;
    vault_values_fit_together(&s, &values).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));

    let mut policies = Vec::new();
    for (tool, path, values) in [
        ("argocd", "/spec/source/path", "/spec/source/helm/valuesObject"),
        ("flux", "/spec/chart/spec/chart", "/spec/values"),
    ] {
        for manifest in manifests(&s, &format!("{tool}.md"))? {
            let Some(path) = manifest.pointer(path).and_then(Value::as_str) else { continue };
            let values = manifest.pointer(values).context("no values")?;
            let chart = [format!("{ROOT}/{path}"), releases::values_file(&s, values)?];
            let rendered = releases::helm(&s, &s.tenant, &format!("helm4 template {tool}"), &chart).await?;
            let rendered = parse_manifests(&rendered)?;
            if rendered.iter().any(|object| Kind::of(object) == Kind::SCALE_SET) {
                releases::apply(&s.tenant, &rendered).await?;
                s.github.queue(1, &s.workload(tool).lasting(Duration::ZERO));
            }
            policies.extend(items(&values["policies"]).cloned());
        }
    }
    ensure!(policies.len() == 2, "each guide configures one policy");
    s.controller.files().write("policies.yaml", json!({"policies": policies}).to_string())?;
    s.controller.args(["--policy-config", "policies.yaml"]).start()?;
    s.jobs(3, JobState::Completed).await?;
    run(&s, "credentials.md", "kubectl wait").await?;

    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}});
    s.tenant.apply_json(&settings).await?;
    run(&s, "argocd.md", "kubectl patch").await?;
    let settings = s.tenant.require(Kind::CONFIG_MAP, "argocd-cm").await?;
    let check = &settings["data"]["resource.customizations.health.actions.github.com_AutoscalingRunnerSet"];
    assert_eq!(*check, std::fs::read_to_string(format!("{ROOT}/integrations/argocd/health.lua"))?);
    s.finish()
}
