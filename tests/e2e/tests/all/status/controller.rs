//! A status that no controller keeps up is not taken at its word.

use anyhow::Result;
use paddock_e2e::{Kind, Object, Rule, Scenario, Setup};
use serde_json::json;

use super::{has_row, status, verdicts};

const STOPPED: [&str; 1] = ["ci NoController NoController"];

#[tokio::test]
async fn without_a_lease_a_shutdown_shows_at_once_and_a_crash_at_the_next_change() -> Result<()> {
    let s = Scenario::start("unattended").await?;
    s.tenant.apply(&s.manifest("ci")).await?;
    verdicts(&s, "", &["ci Ready"]).await?;
    s.controller.terminate().await?;
    verdicts(&s, "", &STOPPED).await?;
    assert!(has_row(&status(&s, "", 0).await?, "ci NoController Stopped -"));

    s.controller.start()?;
    verdicts(&s, "", &["ci Ready"]).await?;
    s.controller.kill().await?;
    let listener = s.children(1, Kind::LISTENER, "ci").await?.remove(0);
    s.tenant.delete(Kind::LISTENER, listener.name()).await?;
    verdicts(&s, "", &["ci Ready NoListener"]).await?;
    s.tenant.apply(&s.manifest("ci").max(3)).await?;
    verdicts(&s, "", &["ci Ready ChangeNotSeen,NoListener"]).await?;
    s.finish()
}

#[tokio::test]
async fn a_lease_that_is_given_up_expired_or_gone_shows_that_none_runs() -> Result<()> {
    let s = Scenario::prepare("lease-status", Setup::default()).await?;
    let account = s.controller.account();
    let leases = Rule { group: "coordination.k8s.io", resources: &["leases"], verbs: &["create", "get", "patch"] };
    s.kube.grant(account, &account.namespace, "leases", &[leases]).await?;
    s.controller.args(["--enable-leader-election"]).start()?;
    s.tenant.apply(&s.manifest("ci")).await?;
    let stopped = async |evidence: &str| {
        verdicts(&s, "", &STOPPED).await?;
        let text = status(&s, "", 0).await?;
        anyhow::ensure!(text.contains(evidence), "{text}");
        Ok(())
    };

    verdicts(&s, "", &["ci Ready"]).await?;
    s.controller.terminate().await?;
    stopped("No one holds its Lease").await?;

    s.controller.start()?;
    verdicts(&s, "", &["ci Ready"]).await?;
    s.controller.kill().await?;
    let long_ago = json!({"spec": {"renewTime": "2020-01-02T03:04:05.000000Z"}});
    s.kube.patch(Kind::LEASE, &account.namespace, "paddock", &long_ago).await?;
    stopped("last renewed at 2020-01-02T03:04:05Z").await?;

    s.kube.delete(Kind::LEASE, &account.namespace, "paddock", paddock_e2e::Cascade::Background).await?;
    stopped("is gone").await?;
    s.finish()
}
