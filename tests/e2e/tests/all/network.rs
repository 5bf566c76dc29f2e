//! Proxies, private CAs and the operator's lists of hosts, with a real proxy and real TLS.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use paddock_e2e::{
    Condition, GitHub, JobState, Kind, ManagerRole, OWNER, Object, PrivateCa, Proxy, Scenario, SecretData, Setup,
};
use serde_json::{Value, json};

pub(crate) fn proxy_login(username: &str, password: &str) -> SecretData {
    [("username".into(), username.into()), ("password".into(), password.into())].into()
}

/// Where the proxy has let requests go.
pub(crate) fn targets(proxy: &Proxy) -> BTreeSet<String> {
    proxy.requests().into_iter().filter(|request| request.refusal.is_none()).map(|request| request.target).collect()
}

pub(crate) fn ca_of(config_map: &str) -> Value {
    json!({"certificateFrom": {"configMapKeyRef": {"name": config_map, "key": "ca.crt"}}})
}

/// Writes the ConfigMap `ca`.
pub(crate) async fn put_ca(s: &Scenario, pem: &str) -> Result<()> {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ca"}, "data": {"ca.crt": pem}});
    s.tenant.apply_json(&object).await.map(drop)
}

/// Waits until a kubelet would give the latest runner this value.
pub(crate) async fn runner_variable(s: &Scenario, name: &str, expected: &str) -> Result<()> {
    let value = async || {
        let pod = s.node.history().pop().context("no pod")?;
        let variable = pod.container("runner").and_then(|runner| runner.env(name)).context("no such variable")?;
        let source = |field: &str| variable["valueFrom"]["secretKeyRef"][field].as_str().unwrap_or_default();
        Ok(s.tenant.require(Kind::SECRET, source("name")).await?.secret_value(source("key")))
    };
    s.eventually(&format!("{name}={expected}"), value, |value| value.as_deref() == Some(expected)).await.map(drop)
}

/// Waits until the one idle runner is another than this.
async fn spare_other_than(s: &Scenario, old: u64) -> Result<u64> {
    let idle = async || Ok(s.github.idle_runners().iter().map(|runner| runner.id).collect::<Vec<_>>());
    Ok(s.eventually("a new spare runner", idle, |idle| idle.len() == 1 && idle[0] != old).await?[0])
}

async fn with_tls(name: &str, ca: &PrivateCa) -> Result<Scenario> {
    Scenario::prepare(name, Setup { role: Some(ManagerRole::Watching), github_ca: Some(ca), ..Setup::default() }).await
}

#[tokio::test]
async fn a_proxys_password_and_exclusions_change_under_a_running_job() -> Result<()> {
    let (ca, proxy) = (PrivateCa::generate()?, Proxy::start().await?);
    let s = with_tls("proxy", &ca).await?;
    s.controller.args(["--log-level=debug"]).start()?;
    put_ca(&s, &ca.pem()).await?;
    proxy.require("corp\\ci", "p@ss: 100%/one");
    s.tenant.put_secret("proxy", &proxy_login("corp\\ci", "mistyped")).await?;
    let manifest = |exclusions: Value| {
        let server = json!({"url": format!("{}/", proxy.url()), "credentialSecretRef": "proxy"});
        let proxy = json!({"http": server, "https": server, "noProxy": exclusions});
        s.manifest("ci").min(1).spec("githubServerTLS", ca_of("ca")).spec("proxy", proxy)
    };
    s.tenant.apply(&manifest(json!([".corp.test, 10.0.0.0/8", " cache.test"]))).await?;
    s.not_ready("ci", &["HTTP 407", "credentialSecretRef"]).await?;
    assert_eq!(s.github.calls().len(), 0, "it went around the proxy");

    s.tenant.put_secret("proxy", &proxy_login("corp\\ci\n", "p@ss: 100%/one\r\n")).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    let spare = spare_other_than(&s, 0).await?;
    assert_eq!(targets(&proxy), [s.github.base_url().replace("https://", "")].into());
    let with = |password: &str| proxy.url().replace("//", &format!("//corp%5Cci:{password}@"));
    runner_variable(&s, "http_proxy", &with("p%40ss%3A%20100%25%2Fone")).await?;
    runner_variable(&s, "no_proxy", ".corp.test,10.0.0.0/8,cache.test").await?;

    let tunnels = || proxy.requests().iter().filter(|request| request.refusal.is_none()).count();
    proxy.require("corp\\ci", "second-password");
    let before = tunnels();
    s.tenant.put_secret("proxy", &proxy_login("corp\\ci", "second-password")).await?;
    let spare = spare_other_than(&s, spare).await?;
    runner_variable(&s, "https_proxy", &with("second-password")).await?;
    assert!(tunnels() > before, "no tunnel was opened with the new password");

    let mut seen = s.controller.logs();
    for kind in [Kind::SCALE_SET, Kind::LISTENER, Kind::RUNNER_SET, Kind::RUNNER, Kind::POD, Kind::EVENT] {
        seen += &json!(s.tenant.list(kind).await?).to_string();
    }
    assert!(!["mistyped", "p@ss", "p%40ss", "second-password"].iter().any(|password| seen.contains(password)));

    // From here on, nothing new gets through the proxy.
    proxy.require("nobody", "at all");
    s.tenant.apply(&manifest(json!(["127.0.0.0/8"]))).await?;
    spare_other_than(&s, spare).await?;
    s.github.release_all();
    s.jobs(1, JobState::Completed).await?;

    s.tenant.apply(&s.manifest("ci").min(1).spec("githubServerTLS", ca_of("ca"))).await?;
    let copies = async || {
        let secrets = s.tenant.list(Kind::SECRET).await?;
        Ok(secrets.iter().filter(|secret| secret.secret_value("https_proxy").is_some()).count())
    };
    s.eventually("the runners' proxy Secret to go", copies, |count| *count == 0).await?;
    s.finish()
}

#[tokio::test]
async fn the_controllers_own_proxy_serves_scale_sets_that_name_none() -> Result<()> {
    let (ca, proxy) = (PrivateCa::generate()?, Proxy::start().await?);
    let s = with_tls("own-proxy", &ca).await?;
    proxy.require("controller", "own");
    s.controller.env("HTTPS_PROXY", proxy.url().replace("//", "//controller:own@"));
    s.controller.args(["--allowed-proxy-host=none"]).start()?;
    put_ca(&s, &ca.pem()).await?;
    s.tenant.apply(&s.manifest("ci").spec("githubServerTLS", ca_of("ca"))).await?;
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(1, JobState::Completed).await?;
    assert!(targets(&proxy).contains(&s.github.base_url().replace("https://", "")));
    assert!(!json!(s.node.history()).to_string().to_lowercase().contains("https_proxy"));
    s.finish()
}

#[tokio::test]
async fn a_ca_is_trusted_only_while_it_is_in_the_scale_sets_bundle() -> Result<()> {
    let (ca, other) = (PrivateCa::generate()?, PrivateCa::generate()?);
    let s = with_tls("ca", &ca).await?;
    s.controller.start()?;
    s.tenant.apply(&s.manifest("ci").min(1).spec("githubServerTLS", ca_of("ca"))).await?;
    assert_eq!(s.not_ready("ci", &["ConfigMap ca"]).await?.reason, "ConfigMapNotFound");
    put_ca(&s, &ca.pem()[..200]).await?;
    s.not_ready("ci", &["spec.githubServerTLS", "cut short"]).await?;
    put_ca(&s, &ca.pem()).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;
    let spare = spare_other_than(&s, 0).await?;

    // The same token and URL, but none of its neighbour's trust.
    s.tenant.apply(&s.manifest("untrusting")).await?;
    s.not_ready("untrusting", &["not signed by a trusted CA", "githubServerTLS"]).await?;

    put_ca(&s, &format!("\u{feff}# next\n{}{}", other.pem(), ca.pem()).replace('\n', "\r\n")).await?;
    spare_other_than(&s, spare).await?;
    put_ca(&s, &other.pem()).await?;
    s.not_ready("ci", &["not signed by a trusted CA"]).await?;
    put_ca(&s, &ca.pem()).await?;
    s.ready("ci").await?;
    s.github.release_all();
    s.jobs(1, JobState::Completed).await?;
    s.finish()
}

#[tokio::test]
async fn a_host_that_the_operator_has_not_listed_gets_no_request() -> Result<()> {
    let s = Scenario::prepare("hosts", Setup::default()).await?;
    let (elsewhere, listed, unlisted) = (GitHub::start().await?, Proxy::start().await?, Proxy::start().await?);
    let host = |url: &str| url.replace("http://", "");
    s.controller.args(["--allowed-github-host", &format!("*.corp.test,{}", host(s.github.base_url()))]);
    s.controller.args(["--allowed-proxy-host", &host(&listed.url())]).start()?;
    let through = |name, proxy: &Proxy| s.manifest(name).spec("proxy", json!({"http": {"url": proxy.url()}}));
    let refused = async |name: &str, field: &str, url: &str, flag: &str| {
        let stalled = s.condition(&s.tenant, name, "Stalled", Condition::is_true).await?;
        let explained = [field, &host(url), flag].iter().all(|word| stalled.message.contains(word));
        anyhow::ensure!(stalled.reason == "HostNotAllowed" && explained, "{stalled:?}");
        Ok(())
    };

    s.tenant.apply(&through("proxied", &unlisted)).await?;
    refused("proxied", "spec.proxy.http.url", &unlisted.url(), "--allowed-proxy-host").await?;
    s.tenant.apply(&through("ci", &listed)).await?;
    s.github.queue(1, &s.workload("ci"));
    s.jobs(1, JobState::Running).await?;

    // An edit is held to the list too, and ends no job.
    s.tenant.apply(&through("ci", &listed).spec("githubConfigUrl", elsewhere.url(OWNER))).await?;
    refused("ci", "spec.githubConfigUrl", elsewhere.base_url(), "--allowed-github-host").await?;
    s.github.release_all();
    s.jobs(1, JobState::Completed).await?;
    for name in ["ci", "proxied"] {
        s.tenant.delete(Kind::SCALE_SET, name).await?;
        s.gone(Kind::SCALE_SET, name).await?;
    }
    assert_eq!((elsewhere.calls().len(), unlisted.requests().len(), s.github.scale_sets().len()), (0, 0, 0));
    s.finish()
}
