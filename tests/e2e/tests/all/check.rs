//! `paddock check`, against a cluster and against manifests. No controller runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_e2e::{
    Account, Cascade, ClientCertificate, Credential, Endpoint, GitHub, Kind, ManagerRole, OWNER, Object, Rule,
    Scenario, Setup, Tenant, items, paddock_binary, parse_manifests, printed,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::policies::PUPPET;
use crate::releases::{self, ROOT};
use crate::vault::Site;

/// Runs it among the controller's files, checks its exit code, and gives all that it printed.
async fn check(s: &Scenario, kubeconfig: &Path, arguments: &str, code: i32) -> Result<String> {
    let mut command = Command::new(paddock_binary()?);
    command.arg("check").args(arguments.split_whitespace()).current_dir(s.controller.files().path());
    let text = printed(command.env_clear().env("KUBECONFIG", kubeconfig), code).await?;
    ensure!(!s.github.secrets().iter().any(|secret| text.contains(secret)), "it printed a credential");
    ensure!(!text.contains('\u{1b}'), "it printed an escape");
    Ok(text)
}

/// Checks that the findings other than `ok` are exactly these, as `NAME CHECK RESULT`, and hold these words.
fn expect(report: &str, expected: &[(&str, &str)]) -> Result<()> {
    let parsed: Value = serde_json::from_str(report).with_context(|| report.to_owned())?;
    let found = items(&parsed["findings"]).filter(|finding| finding["result"] != "ok").map(|finding| {
        let text = |field: &str| finding[field].as_str().unwrap_or("cluster");
        let name = text("scaleSet").rsplit('/').next().unwrap_or_default();
        (format!("{name} {} {}", text("check"), text("result")), text("message"))
    });
    let mut found: BTreeMap<_, _> = found.collect();
    for (key, words) in expected {
        ensure!(found.remove(*key).is_some_and(|message| message.contains(words)), "no {key}: {words:?} in {report}");
    }
    ensure!(found.is_empty(), "it also found {found:#?}");
    Ok(())
}

fn github_was_only_read(github: &GitHub) -> Result<()> {
    use Endpoint::{FindGroup, FindScaleSet, InstallationToken, RegistrationToken, RunnerRegistration};
    let harmless = [InstallationToken, RegistrationToken, RunnerRegistration, FindGroup, FindScaleSet];
    let calls = github.calls();
    ensure!(!calls.is_empty() && calls.iter().all(|call| harmless.contains(&call.endpoint)), "{calls:?}");
    Ok(())
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

/// The controller's chart, for the scenario's account.
async fn controller_release(s: &Scenario, values: &Value) -> Result<Vec<Value>> {
    let home = Tenant::create(&s.kube, &s.controller.account().namespace).await?;
    let chart = [format!("{ROOT}/charts/paddock"), releases::values_file(s, values)?];
    parse_manifests(&releases::helm(s, &home, "helm4 template paddock", &chart).await?)
}

#[tokio::test]
async fn it_names_each_fault_of_a_cluster_and_creates_nothing() -> Result<()> {
    let s = Scenario::prepare("check", Setup { own_control_plane: true, ..Setup::default() }).await?;
    let (site, elsewhere) = (Site::start(&s).await?, GitHub::start().await?);
    let operator = Account::new("operators", "reader");
    s.kube.create_account(&operator).await?;
    let read = Rule { group: "*", resources: &["*"], verbs: &["get", "list"] };
    let review = Rule { group: "authorization.k8s.io", resources: &["subjectaccessreviews"], verbs: &["create"] };
    s.kube.grant(&operator, "", "reader", &[read, review]).await?;
    let kubeconfig = s.controller.files().write("reader", s.cluster.kubeconfig_for(&operator).await?)?;
    let (audit, namespace) = (s.cluster.audit(&operator.user())?, s.tenant.namespace());
    let run = async |arguments: &str, code| check(&s, &kubeconfig, arguments, code).await;
    expect(&run("-o json", 1).await?, &[("cluster controller failed", "Install"), ("cluster policies skipped", "")])?;

    let policy = |name: &str| {
        let settings = json!({"then": {"fail": "no cost centre\u{1b}[2J"}});
        json!({"name": name, "configMap": {"name": "site"}, "match": {"labels": name}, "settings": settings})
    };
    let mut shadow = policy("trial");
    shadow["mode"] = "shadow".into();
    let values = json!({
        "crds": {"install": false},
        "policies": [policy("strict"), shadow],
        "allowedGitHubHosts": [s.github.base_url().replace("http://", "")],
        "vaults": [site.binding(&s)],
    });
    for object in controller_release(&s, &values).await? {
        s.kube.apply(&object).await?;
    }
    expect(&run("-o json", 1).await?, &[("cluster policies failed", "Create ConfigMap/site in paddock-system")])?;
    let (metadata, module) = (json!({"namespace": "paddock-system", "name": "site"}), BASE64_STANDARD.encode(PUPPET));
    let module =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "binaryData": {"policy.wasm": module}});
    s.kube.apply(&module).await?;

    let revoked = s.github.token(OWNER);
    s.github.revoke(&revoked);
    let expiring = s.github.expiring_token(OWNER, (SystemTime::now() + Duration::from_hours(48)).try_into()?);
    s.tenant.put_secret("revoked", &revoked.secret_data()).await?;
    s.tenant.put_secret("expiring", &expiring.secret_data()).await?;
    s.tenant.put_secret("app", &s.github.app(OWNER)?.secret_data()).await?;
    s.github.add_group(OWNER, "linux");
    let with_secret = |name| s.manifest(name).spec("githubConfigSecret", name);
    for manifest in [
        with_secret("app").spec("runnerGroup", "linux"),
        with_secret("revoked"),
        with_secret("expiring"),
        with_secret("absent"),
        s.manifest("group").spec("runnerGroup", "linx"),
        s.manifest("limits").min(3).max(2),
        s.manifest("host").spec("githubConfigUrl", elsewhere.url(OWNER)),
        s.manifest("strict").label("strict", "yes"),
        s.manifest("trial").label("trial", "yes"),
        site.manifest(&s, "vault"),
        site.manifest(&s, "unbound").edit(|set| {
            set["spec"]["vaultConfig"]["azureKeyVault"]["certificatePath"] =
                json!(s.controller.files().path().join("x"));
        }),
    ] {
        s.tenant.apply(&manifest).await?;
    }
    let roleless = s.add_tenant("check-roleless", None).await?;
    roleless.apply(&s.manifest("roleless")).await?;

    let expected = [
        ("revoked credentials failed", "Secret revoked: cannot get a runner registration token: GitHub refused"),
        ("expiring credentials warning", "Put a new one"),
        ("absent credentials failed", "does not exist in this namespace. Create it"),
        ("group runner-group failed", "\"linx\" does not exist"),
        ("limits spec failed", "Lower minRunners"),
        ("host credentials failed", "--allowed-github-host"),
        ("strict policies failed", "no cost centre"),
        ("trial policies warning", "would go on"),
        ("vault credentials skipped", "in the controller's pod"),
        ("unbound credentials failed", "does not bind"),
        ("roleless rights failed", "paddock-system/paddock may not get, create, delete pods;"),
        ("roleless credentials skipped", "Mend its rights"),
    ];
    expect(&run("-A -o json", 1).await?, &expected)?;
    let text = run(&format!("app -n {namespace} --context sandbox"), 0).await?;
    assert!(
        text.contains("would be created") && text.ends_with("ok: 8, warning: 0, failed: 0, skipped: 0\n"),
        "{text}"
    );
    assert!(run(&format!("ap -n {namespace}"), 2).await?.contains("no scale set ap in namespace"));

    let crd = |plural: &str| format!("{plural}.actions.github.com");
    let mut older = s.kube.get(Kind::CRD, "", &crd("ephemeralrunnersets")).await?.context("no CRD")?["spec"].take();
    let fields = older.pointer_mut("/versions/0/schema/openAPIV3Schema/properties/spec/properties");
    fields.and_then(Value::as_object_mut).context("no schema")?.remove("revision");
    s.kube.patch(Kind::CRD, "", &crd("ephemeralrunnersets"), &json!({"spec": older})).await?;
    let [controller, policies] = [("cluster controller skipped", "run as other/one"), ("cluster policies skipped", "")];
    let report = run("-o json --service-account other/one", 1).await?;
    expect(&report, &[("cluster crds failed", "has no field spec.revision"), controller, policies])?;
    s.kube.delete(Kind::CRD, "", &crd("autoscalingrunnersets"), Cascade::Background).await?;
    let definition = async || s.kube.get(Kind::CRD, "", &crd("autoscalingrunnersets")).await;
    s.eventually("the CRD to go", definition, Option::is_none).await?;
    let report = run("-A -o json --service-account other/one", 1).await?;
    expect(&report, &[("cluster crds failed", "lacks autoscalingrunnersets"), controller, policies])?;

    let writes = audit.writes()?;
    assert!(!writes.is_empty() && writes.iter().all(|write| write.resource == "subjectaccessreviews"), "{writes:?}");
    assert_eq!((elsewhere.calls().len(), site.vault.requests()), (0, 0));
    github_was_only_read(&s.github)?;
    s.finish()
}

#[tokio::test]
async fn it_checks_manifests_as_if_they_were_applied() -> Result<()> {
    let s = releases::prepare("check-files").await?;
    let (files, admin, before) = (s.controller.files(), s.cluster.admin_kubeconfig(), s.tenant.inventory().await?);
    let Account { namespace, name } = s.controller.account();
    let on_cluster = format!("-o json -n {} --service-account {namespace}/{name} -f", s.tenant.namespace());
    let unknown = [("ci controller skipped", ""), ("ci policies skipped", "--policy-config")];

    // A release brings its own Role and Secret. A bare scale set depends on the cluster's.
    let mut release = releases::render(&s, &s.tenant, "ci", &json!({})).await?;
    files.write("git/ci.yaml", format!("\u{feff}{}", stream(&release)).replace('\n', "\r\n"))?;
    expect(&check(&s, &admin, &format!("{on_cluster} git/ci.yaml"), 0).await?, &unknown)?;
    files.write("bare.yaml", s.manifest("ci").json().to_string())?;
    let report = check(&s, &admin, &format!("{on_cluster} bare.yaml"), 1).await?;
    expect(&report, &[unknown[0], unknown[1], ("ci rights failed", "Bind a Role"), ("ci credentials skipped", "")])?;
    assert_eq!(s.tenant.inventory().await?, before);
    s.tenant.grant(s.controller.account(), ManagerRole::Arc).await?;
    expect(&check(&s, &admin, &format!("{on_cluster} bare.yaml"), 0).await?, &unknown)?;

    // Both charts together leave nothing unknown, with no cluster at all.
    let nowhere = files.path().join("no-kubeconfig");
    let local = async |arguments: &str, code| check(&s, &nowhere, &format!("--local -o json {arguments}"), code).await;
    files.write(
        "git/controller.yaml",
        stream(&controller_release(&s, &json!({"policies": [{"builtin": "flux"}]})).await?),
    )?;
    expect(&local("-f git", 0).await?, &[])?;
    for object in &mut release {
        match object["kind"].as_str() {
            Some("AutoscalingRunnerSet") => {
                object["spec"]["maxRunner"] = 3.into();
                object["spec"]["githubConfigSecret"] = "sealed".into();
                object["spec"]["proxy"] = json!({"https": {"url": s.github.base_url()}});
            }
            Some("Role") if object.name().ends_with("-manager") => {
                object["rules"][0]["verbs"] = json!(["get", "create"])
            }
            _ => {}
        }
    }
    files.write("git/ci.yaml", stream(&release))?;
    files.write("policies.yaml", "policies: [{builtin: nonesuch}]")?;
    let expected = [
        ("ci spec failed", "spec.maxRunner is not a known field"),
        ("ci rights failed", "may not delete pods."),
        ("ci credentials failed", "spec.proxy.https.url names"),
        ("ci policies failed", "nonesuch"),
    ];
    expect(&local("-f git --policy-config policies.yaml --allowed-proxy-host none", 1).await?, &expected)?;

    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": s.token.secret_data()});
    files.write("unencoded.yaml", secret.to_string())?;
    files.write("values.yaml", "maxRunners: 3")?;
    for (file, words) in [("unencoded.yaml", "data.github_token is not base64"), ("values.yaml", "no `kind`")] {
        assert!(local(&format!("-f {file}"), 2).await?.contains(words), "{file}");
    }
    github_was_only_read(&s.github)?;
    s.finish()
}

#[cfg(feature = "arc")]
#[tokio::test]
async fn it_finds_no_fault_in_what_arcs_chart_renders() -> Result<()> {
    let s = releases::prepare("check-arc").await?;
    for version in ["0.9.3", "0.12.1", "0.14.2"] {
        for variant in ["default", "dind", "kubernetes", "enterprise"] {
            let mut release = s.arc_manifests(&format!("{version}-{variant}.yaml"))?;
            release.retain(|object| Kind::of(object) != Kind::SECRET);
            s.controller.files().write("release.yaml", stream(&release))?;
            let text = check(&s, &s.cluster.admin_kubeconfig(), "--local -f release.yaml", 0).await?;
            assert!(text.contains("It is valid") && text.contains("may run runners"), "{version} {variant}: {text}");
        }
    }
    s.finish()
}

#[tokio::test]
async fn it_tries_a_vault_with_certificates_as_people_save_them() -> Result<()> {
    let s = Scenario::prepare("check-vault", Setup::default()).await?;
    let (site, other, files) = (Site::start(&s).await?, ClientCertificate::generate()?, s.controller.files());
    files.write("vaults.yaml", json!({"vaults": [site.binding(&s)]}).to_string())?;
    files.write("ci.yaml", site.manifest(&s, "ci").json().to_string())?;
    let arguments = format!("--local -f ci.yaml -n {} --vault-config vaults.yaml", s.tenant.namespace());
    let says = async |code, words: &str| {
        let text = check(&s, &files.path().join("no-kubeconfig"), &arguments, code).await?;
        ensure!(text.contains(words), "no {words:?} in {text}");
        ensure!(!site.vault.confidential().iter().any(|secret| text.contains(secret)), "{text}");
        Ok(())
    };

    let ClientCertificate { key, certificate_pem, .. } = &site.certificate;
    let chain_first = format!("\u{feff}Bag Attributes\n{}{certificate_pem}{}", other.certificate_pem, key.pkcs1_pem());
    for (content, code, words) in [
        (certificate_pem.clone().into_bytes(), 1, "holds no PEM private key"),
        ((key.pkcs8_pem() + &other.certificate_pem).into(), 1, "holds no certificate for its private key"),
        (vec![0x30, 0x82, 0x09, 0xf1, 2, 1, 3, 0x30], 1, "is PKCS#12; convert it"),
        (other.pem().into(), 1, "AADSTS700027"),
        (chain_first.replace('\n', "\r\n").into(), 0, "accepts Vault secret"),
    ] {
        files.write("client.pem", content)?;
        says(code, words).await?;
    }
    site.vault.set(crate::vault::NAME, &s.token.value);
    says(1, "is not a JSON object").await?;
    site.vault.fail(Some(403));
    says(1, "Key Vault Secrets User").await?;
    s.finish()
}
