//! The chart's alert rules, under promtool.

use anyhow::{Context, Result};
use paddock_e2e::{Object, Scratch, items, promtool};
use serde_json::{Value, json};

use super::render;
use crate::charts::helm::{CONTROLLER, HELMS, Release, find};

const CASES: &str = include_str!("alert_cases.yaml");

async fn rules(helm: &'static str, mut values: Value) -> Result<Value> {
    values["enabled"] = true.into();
    Ok(find(&render(helm, json!({"prometheusRule": values})).await?, "PrometheusRule", "")?.clone())
}

#[tokio::test]
async fn each_alert_fires_for_its_cause_and_for_nothing_else() -> Result<()> {
    let spec = &rules("helm4", json!({})).await?["spec"];
    let folder = Scratch::new()?;
    promtool(&["check", "rules", &folder.write("alerts.yaml", spec.to_string())?.to_string_lossy()], "")?;
    promtool(&["test", "rules", &folder.write("cases.yaml", CASES)?.to_string_lossy()], "")?;
    for rule in items(&spec["groups"][0]["rules"]) {
        assert!(CASES.contains(&format!("alertname={}", rule["alert"])), "no case raises {}", rule["alert"]);
    }
    Ok(())
}

#[tokio::test]
async fn alerts_and_dashboard_are_opt_in_and_values_change_single_alerts() -> Result<()> {
    let plain = render("helm4", json!({})).await?;
    assert!(find(&plain, "PrometheusRule", "").is_err() && find(&plain, "ConfigMap", "-dashboard").is_err());

    for helm in HELMS {
        let changes = json!({
            "PaddockScaleSetFull": {"enabled": false},
            "PaddockJobsWaiting": {"for": "30m", "labels": {"severity": "critical"}, "annotations": {"runbook": 7}},
        });
        let values = json!({"labels": {"release": "monitoring"}, "alertLabels": {"team": "ci"}, "alerts": changes});
        let object = rules(helm, values).await?;
        let rule = |name: &str| items(&object["spec"]["groups"][0]["rules"]).find(|rule| rule["alert"] == name);
        let waiting = rule("PaddockJobsWaiting").context("the changed alert is gone")?;
        assert_eq!(
            (&waiting["for"], &waiting["labels"]),
            (&json!("30m"), &json!({"severity": "critical", "team": "ci"}))
        );
        assert!(waiting["annotations"]["runbook"] == "7" && waiting["annotations"]["summary"].is_string());
        assert_eq!((rule("PaddockScaleSetFull"), object.label("release")), (None, Some("monitoring")));
    }

    let unknown = rules("helm4", json!({"alerts": {"PaddockFull": {"enabled": false}}})).await;
    assert!(unknown.is_err_and(|error| error.to_string().contains("PaddockFull is no alert")));
    let (release, blind) = (Release::new("helm4", "p", "paddock")?, json!({"prometheusRule": {"enabled": true}}));
    assert!(release.render(CONTROLLER, &blind).await.is_err_and(|error| error.to_string().contains("needs metrics")));
    Ok(())
}
