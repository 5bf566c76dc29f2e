//! Credentials from Azure Key Vault, within what the operator has bound to the namespace.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use paddock_e2e::{
    ClientCertificate, Condition, Credential, JobState, KeyVault, Kind, ManagerRole, Manifest, OWNER, Object,
    PrivateCa, Proxy, Scenario, Setup,
};
use serde_json::{Value, json};

use crate::network::{ca_of, proxy_login, put_ca, runner_variable, targets};

/// The vault's secret that holds the scenario's token. No Secret has this name.
pub(crate) const NAME: &str = "GitHub-CI";

pub(crate) struct Site {
    pub(crate) vault: KeyVault,
    pub(crate) certificate: ClientCertificate,
    ca: PrivateCa,
    certificate_path: PathBuf,
    ca_path: PathBuf,
}

impl Site {
    pub(crate) async fn start(s: &Scenario) -> Result<Self> {
        let (ca, certificate) = (PrivateCa::generate()?, ClientCertificate::generate()?);
        let vault = KeyVault::start(&ca).await?;
        vault.register(&certificate);
        vault.set(NAME, json!(s.token.secret_data()));
        let certificate_path = s.controller.files().write("client.pem", certificate.pem())?;
        let ca_path = s.controller.files().write("vault-ca.pem", ca.pem())?;
        Ok(Self { vault, certificate, ca, certificate_path, ca_path })
    }

    /// The operator's entry for the scenario's first namespace.
    pub(crate) fn binding(&self, s: &Scenario) -> Value {
        json!({
            "namespaces": [s.tenant.namespace()],
            "url": self.vault.url(),
            "authority": self.vault.authority(),
            "certificatePath": self.certificate_path,
            "caPath": self.ca_path,
        })
    }

    pub(crate) fn manifest(&self, s: &Scenario, name: &str) -> Manifest {
        let azure = json!({
            "url": format!("{}/", self.vault.url()),
            "tenantId": KeyVault::TENANT_ID,
            "clientId": KeyVault::CLIENT_ID,
            "certificatePath": self.certificate_path,
        });
        let vault = json!({"type": "azure_key_vault", "azureKeyVault": azure});
        s.manifest(name).spec("githubConfigSecret", NAME).spec("vaultConfig", vault)
    }
}

fn start_with(s: &Scenario, bindings: &[Value]) -> Result<()> {
    s.controller.files().write("vaults.yaml", json!({"vaults": bindings}).to_string())?;
    s.controller.args(["--vault-config=vaults.yaml", "--log-level=debug"]).start()
}

fn azure(manifest: Manifest, field: &str, value: impl Into<Value>) -> Manifest {
    manifest.edit(|set| set["spec"]["vaultConfig"]["azureKeyVault"][field] = value.into())
}

async fn accepted(s: &Scenario, version: &str, credential: &impl Credential) -> Result<()> {
    let shown = async || Ok(s.tenant.require(Kind::SCALE_SET, "ci").await?["status"]["credentials"].take());
    s.eventually("the status to show the secret's version", shown, |shown| shown["resourceVersion"] == version).await?;
    let used = async || Ok(s.github.sessions().iter().map(|session| session.credential).collect::<Vec<_>>());
    s.eventually("a session with that credential", used, |used| *used == [credential.id()]).await.map(drop)
}

async fn run_a_job(s: &Scenario) -> Result<()> {
    let done = s.github.jobs_in(JobState::Completed).len();
    s.github.queue(1, &s.workload("ci").lasting(Duration::ZERO));
    s.jobs(done + 1, JobState::Completed).await.map(drop)
}

#[tokio::test]
async fn its_secret_and_the_certificate_rotate_without_a_restart() -> Result<()> {
    let s = Scenario::prepare("vault", Setup::default()).await?;
    let site = Site::start(&s).await?;
    start_with(&s, &[site.binding(&s)])?;
    s.tenant.apply(&site.manifest(&s, "ci").min(1)).await?;
    run_a_job(&s).await?;

    // GitHub's refusal has the vault read at once. The installation id is a number, as ARC wants it.
    let app = s.github.app(OWNER)?;
    let mut stored = json!(app.secret_data());
    stored["github_app_installation_id"] = app.installation_id.into();
    let version = site.vault.set(NAME, stored);
    s.github.revoke_with_descendants(&s.token);
    accepted(&s, &version, &app).await?;
    assert_eq!(site.vault.sign_ins().len(), 1, "the token is kept");

    // Only the periodic read finds this one. Jobs go on with what was last read.
    s.quiet().await?;
    site.vault.revoke(&site.certificate);
    let warning = s.condition(&s.tenant, "ci", "Degraded", |found| found.reason == "VaultRefused").await?;
    assert!(warning.message.contains("AADSTS700027); register the certificate"), "{warning:?}");
    s.ready("ci").await?;
    run_a_job(&s).await?;

    let (renewed, token) = (ClientCertificate::generate()?, s.github.token(OWNER));
    let version = site.vault.set(NAME, json!(token.secret_data()));
    site.vault.register(&renewed);
    s.controller.files().write("client.pem", renewed.pem())?;
    accepted(&s, &version, &token).await?;
    s.condition(&s.tenant, "ci", "Degraded", Condition::is_false).await?;
    assert_eq!(site.vault.sign_ins(), [site.certificate.thumbprint.clone(), renewed.thumbprint]);

    let mut seen = s.controller.logs();
    for kind in [Kind::SCALE_SET, Kind::LISTENER, Kind::RUNNER_SET, Kind::RUNNER, Kind::POD, Kind::EVENT] {
        seen += &json!(s.tenant.list(kind).await?).to_string();
    }
    assert_eq!(site.vault.confidential().iter().chain(&s.github.secrets()).find(|text| seen.contains(*text)), None);

    // Children record the vault, so they are cleaned up even if the scale set is lost while no controller runs.
    s.idle_runners(1).await?;
    s.controller.terminate().await?;
    s.tenant.patch(Kind::SCALE_SET, "ci", &json!({"metadata": {"finalizers": null}})).await?;
    s.tenant.delete(Kind::SCALE_SET, "ci").await?;
    s.controller.start()?;
    s.eventually("GitHub to have no runner", async || Ok(s.github.runners()), Vec::is_empty).await?;
    s.finish()
}

#[tokio::test]
async fn it_has_its_own_proxy_and_holds_the_password_of_githubs() -> Result<()> {
    let s = Scenario::prepare("vault-proxy", Setup { role: Some(ManagerRole::Watching), ..Setup::default() }).await?;
    let (site, to_vault, to_github) = (Site::start(&s).await?, Proxy::start().await?, Proxy::start().await?);
    to_vault.require("vault", "right");
    to_github.require("controller", "from-the-vault");
    site.vault.set("proxy", json!(proxy_login("controller", "from-the-vault")));
    site.vault.fail(Some(503));
    s.tenant.put_secret("vault-proxy", &proxy_login("vault", "wrong")).await?;
    start_with(&s, &[site.binding(&s)])?;
    let manifest = (site.manifest(&s, "ci").min(1))
        .spec("proxy", json!({"http": {"url": to_github.url(), "credentialSecretRef": "proxy"}}))
        .edit(|set| {
            let server = json!({"url": to_vault.url(), "credentialSecretRef": "vault-proxy"});
            set["spec"]["vaultConfig"]["proxy"] = json!({"https": server});
        });
    s.tenant.apply(&manifest).await?;
    assert_eq!(s.not_ready("ci", &["HTTP 407"]).await?.reason, "VaultRefused");
    s.tenant.put_secret("vault-proxy", &proxy_login("vault", "right")).await?;
    assert_eq!(s.not_ready("ci", &["HTTP 503"]).await?.reason, "VaultUnavailable");
    site.vault.fail(None);
    run_a_job(&s).await?;

    let hosts = [site.vault.authority(), site.vault.url()].map(|url| url.replace("https://", ""));
    assert_eq!(targets(&to_vault), hosts.into());
    let carried = targets(&to_github);
    assert!(!carried.is_empty() && carried.iter().all(|url| url.starts_with(s.github.base_url())), "{carried:?}");

    // As in ARC, a Secret of the same name is the runners'.
    runner_variable(&s, "http_proxy", &to_github.url().replace("//", "//controller:from-the-vault@")).await?;
    s.tenant.put_secret("proxy", &proxy_login("runner", "own")).await?;
    runner_variable(&s, "http_proxy", &to_github.url().replace("//", "//runner:own@")).await?;
    run_a_job(&s).await?;
    assert!(to_github.requests().iter().all(|request| request.refusal.is_none()));
    s.finish()
}

#[tokio::test]
async fn a_scale_set_gets_only_what_is_bound_to_its_namespace() -> Result<()> {
    let s = Scenario::prepare("vault-bound", Setup { role: Some(ManagerRole::Watching), ..Setup::default() }).await?;
    let neighbour = s.add_tenant("vault-unbound", Some(ManagerRole::Arc)).await?;
    let site = Site::start(&s).await?;
    let unbound = KeyVault::start(&site.ca).await?;
    let copy = |name: &str| s.controller.files().write(name, site.certificate.pem());
    let (stray, without_ca) = (copy("stray.pem")?, copy("without-ca.pem")?);
    let (mut first, mut second) = (site.binding(&s), site.binding(&s));
    first["secrets"] = json!([NAME.to_lowercase()]);
    (second["certificatePath"], second["caPath"]) = (json!(without_ca), Value::Null);
    start_with(&s, &[first, second])?;

    let proxy = json!({"http": {"url": s.github.base_url(), "credentialSecretRef": "other-team"}});
    let manifest = |name| site.manifest(&s, name);
    for (tenant, manifest, words) in [
        (&neighbour, manifest("namespace"), "does not bind to namespace vault-unbound"),
        (&s.tenant, azure(manifest("url"), "url", unbound.url()), "does not bind"),
        (&s.tenant, azure(manifest("file"), "certificatePath", json!(stray)), "stray.pem"),
        (&s.tenant, manifest("secret").spec("githubConfigSecret", "other-team"), "may not read the secret other-team"),
        (&s.tenant, manifest("proxy").spec("proxy", proxy), "may not read the secret other-team"),
    ] {
        let name = tenant.apply(&manifest).await?.name().to_owned();
        let stalled = s.condition(tenant, &name, "Stalled", Condition::is_true).await?;
        assert!(stalled.reason == "VaultNotAllowed" && stalled.message.contains(words), "{name}: {stalled:?}");
    }

    // The scale set's own CA counts for GitHub alone.
    put_ca(&s, &site.ca.pem()).await?;
    let trusting = azure(manifest("trust"), "certificatePath", json!(without_ca)).spec("githubServerTLS", ca_of("ca"));
    s.tenant.apply(&trusting).await?;
    s.not_ready("trust", &["not signed by a trusted CA", "caPath"]).await?;
    assert_eq!((site.vault.requests(), unbound.requests(), s.github.calls().len()), (0, 0, 0));

    s.tenant.apply(&manifest("file")).await?;
    s.ready("file").await?;
    s.finish()
}
