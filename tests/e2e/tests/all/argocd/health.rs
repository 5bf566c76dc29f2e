//! The Lua health check and kstatus, on the statuses that a controller writes.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use paddock_e2e::{Condition, Credential, JobState, Kind, OWNER, Object, Scenario, Setup, items};
use serde_json::Value;
use tokio::process::Command;

const CHECK: &str = include_str!("../../../../../integrations/argocd/health.lua");

fn lua_literal(value: &Value) -> String {
    let text = |text: &str| format!("\"{}\"", text.bytes().map(|byte| format!("\\{byte:03}")).collect::<String>());
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::String(string) => text(string),
        Value::Array(list) => table(list.iter().map(lua_literal).collect()),
        Value::Object(map) => {
            table(map.iter().map(|(key, value)| format!("[{}]={}", text(key), lua_literal(value))).collect())
        }
        scalar => scalar.to_string(),
    }
}

/// `status: message`, from a sandbox as bare as Argo CD's.
async fn argo_health(s: &Scenario, object: &Value) -> Result<String> {
    let program = format!(
        "local check = setfenv(function()\n{CHECK}\nend, {{obj = {}, ipairs = ipairs}})
         local health = check()
         io.write(health.status, ': ', health.message)",
        lua_literal(object)
    );
    let output = Command::new("lua").arg(s.controller.files().write("health.lua", program)?).output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The rules of kstatus for a custom resource, modelled from its source.
fn kstatus(object: &Value) -> &'static str {
    let observed = &object["status"]["observedGeneration"];
    let abnormal = items(&object["status"]["conditions"]).filter(|c| c["status"] == "True").find_map(|condition| {
        match condition["type"].as_str()? {
            "Reconciling" => Some("InProgress"),
            "Stalled" => Some("Failed"),
            _ => None,
        }
    });
    match abnormal {
        _ if object.is_deleting() => "Terminating",
        _ if !observed.is_null() && *observed != object["metadata"]["generation"] => "InProgress",
        Some(verdict) => verdict,
        None if object.condition("Ready").is_some_and(|ready| !ready.is_true()) => "InProgress",
        None => "Current",
    }
}

async fn judge(s: &Scenario, object: &Value, by_kstatus: &str, by_argo: &str) -> Result<()> {
    let health = argo_health(s, object).await?;
    ensure!(health.starts_with(by_argo), "expected {by_argo:?}, but Argo CD would show {health:?}");
    ensure!(kstatus(object) == by_kstatus, "expected {by_kstatus}, but kstatus gives {}", kstatus(object));
    Ok(())
}

#[tokio::test]
async fn argo_cd_and_kstatus_read_each_state_rightly() -> Result<()> {
    let s = Scenario::prepare("health", Setup::default()).await?;
    let unseen = s.tenant.apply(&s.manifest("ci")).await?;
    judge(&s, &unseen, "InProgress", "Progressing: Waiting for the controller").await?;

    let (revoked, soon) = (s.github.token(OWNER), SystemTime::now() + Duration::from_hours(48));
    s.github.revoke(&revoked);
    s.tenant.put_secret("refused", &revoked.secret_data()).await?;
    s.tenant.put_secret("expiring", &s.github.expiring_token(OWNER, soon.try_into()?).secret_data()).await?;
    for name in ["refused", "expiring", "missing"] {
        s.tenant.apply(&s.manifest(name).spec("githubConfigSecret", name)).await?;
    }
    s.tenant.apply(&s.manifest("paused").annotation("paddock/paused", "true")).await?;
    s.tenant.apply(&s.manifest("mistaken").annotation("paddock/exit-grace", "soon")).await?;
    s.controller.start()?;

    for (name, conditions, by_kstatus, by_argo) in [
        ("ci", &["Ready"][..], "Current", "Healthy: Listening"),
        ("paused", &["Ready"], "Current", "Suspended: Taking no new jobs"),
        ("refused", &["Stalled"], "Failed", "Degraded: Secret refused"),
        ("missing", &["Reconciling"], "InProgress", "Progressing: "),
        ("expiring", &["Ready", "Degraded"], "Current", "Healthy: The token in Secret expiring"),
        ("mistaken", &["Ready", "Degraded"], "Current", "Degraded: The annotation paddock/exit-grace"),
    ] {
        for kind in conditions {
            s.condition(&s.tenant, name, kind, Condition::is_true).await?;
        }
        judge(&s, &s.tenant.require(Kind::SCALE_SET, name).await?, by_kstatus, by_argo).await?;
    }

    let edited = s.tenant.apply(&s.manifest("ci").max(3)).await?;
    judge(&s, &edited, "InProgress", "Progressing: Waiting for the controller").await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.not_ready("ci", &["1 running job"]).await?;
    let going = s.tenant.require(Kind::SCALE_SET, "ci").await?;
    judge(&s, &going, "Terminating", "Progressing: Waiting for 1 running job").await?;
    s.finish()
}
