//! Metrics, logs, and the chart's alerts and dashboard.

mod alerts;
mod arc_metrics;
mod dashboard;
mod logs;
mod scrape;

use anyhow::Result;
use paddock_e2e::{Fault, Scenario};
use serde_json::{Value, json};

use crate::charts::helm::{CONTROLLER, Release};

/// What a workflow's author, or a policy's, can write.
const AWKWARD: &str = "say \"hi\" \\ \u{1b}[31mred\u{202e}\nforged_metric 1\r\n";

/// Gives the controller a policy, `site`, that fails with this message for scale sets labelled `cursed`.
fn add_failing_policy(s: &Scenario, message: &str) -> Result<()> {
    let site = json!({
        "name": "site",
        "module": "site.wasm",
        "match": {"labels": "cursed"},
        "failurePolicy": "Ignore",
        "settings": {"then": {"fail": message}},
    });
    s.controller.files().write("site.wasm", crate::policies::PUPPET)?;
    s.controller.files().write("policies.yaml", json!({"policies": [site]}).to_string())?;
    s.controller.args(["--policy-config", "policies.yaml"]);
    Ok(())
}

const RATE_LIMITED: Fault = Fault::RetryAfter { status: 429, seconds: 1 };

/// The controller's chart, with metrics on.
async fn render(helm: &'static str, mut values: Value) -> Result<Vec<Value>> {
    values["serviceMonitor"] = json!({"enabled": true});
    Release::new(helm, "paddock-system", "paddock")?.render(CONTROLLER, &values).await
}
