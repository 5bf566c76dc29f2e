//! Whether GitHub accepts a scale set's credentials and knows its runner group. It signs in, and then only reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use paddock_api::{declaration::Target, scale_set::EXPIRY_WARNING};
use paddock_controller::{NoLogin, Rehearsal, github::Login};
use paddock_github::{Client, DEFAULT_RUNNER_GROUP_ID, Error, ErrorKind};

use super::{
    Subject,
    controller::{Controller, Vaults},
    findings::{
        Finding,
        Topic::{Credentials, RunnerGroup},
    },
    objects::Objects,
};

pub(super) async fn check(subject: &Subject, controller: &Controller, objects: &Objects) -> Vec<Finding> {
    let (Ok(target), Ok(secret)) = (&subject.declaration.target, &subject.declaration.credential_secret) else {
        return vec![Finding::skipped(Credentials, "Correct the spec first")];
    };
    let login = match login(subject, target, controller, objects).await {
        Ok(login) => login,
        Err(finding) => return vec![finding],
    };
    let secret = format!("{} {secret}", subject.scale_set.spec.connection.secret_noun());
    let client = Client::new(target.url.clone(), login.credentials, &login.transport);
    if let Err(error) = client.authenticate().await {
        return vec![Finding::failed(Credentials, format!("{secret}: {}", explained(&error)))];
    }
    let accepted = match client.credential_expiry() {
        Some(expiry) if expiry.duration_since(Timestamp::now()) < EXPIRY_WARNING => {
            Finding::warning(Credentials, format!("The token in {secret} expires at {expiry:.0}. Put a new one in it"))
        }
        _ => Finding::ok(Credentials, format!("{} accepts {secret}", target.url)),
    };
    vec![accepted, runner_group(&client, target).await]
}

async fn login(
    subject: &Subject,
    target: &Target,
    controller: &Controller,
    objects: &Objects,
) -> Result<Login, Finding> {
    const OWN_COPY: &str = "To try the vault from here, give --vault-config and have its files at the same paths";
    let Subject { scale_set, declaration } = subject;
    let has_certificates = controller.vaults == Vaults::Local;
    let rehearsal = Rehearsal { scale_set, declaration, tenancy: &controller.tenancy, has_certificates };
    if declaration.vault.is_some() && controller.vaults == Vaults::Unknown {
        return Err(Finding::skipped(Credentials, format!("The controller's vaults are not known. {OWN_COPY}")));
    }
    let (mut known, mut unknown) = (BTreeMap::new(), Vec::new());
    for object in rehearsal.needs() {
        match objects.get(&scale_set.metadata.namespace, &object).await {
            Ok(found) => drop(known.insert(object, found)),
            Err(cause) => unknown.push(cause),
        }
    }
    rehearsal.login(&target.url, &known).await.map_err(|refusal| match refusal {
        NoLogin::Problem(problem) => Finding::failed(Credentials, problem.message),
        NoLogin::Unknown => Finding::skipped(Credentials, unknown.join(". ")),
        NoLogin::CertificateElsewhere => Finding::skipped(
            Credentials,
            format!("The vault is bound to this namespace, and its certificate is in the controller's pod. {OWN_COPY}"),
        ),
    })
}

async fn runner_group(client: &Client, target: &Target) -> Finding {
    let Target { url, name, group, .. } = target;
    let id = match group {
        Some(group) => client.runner_group(group).await.map(|group| group.id),
        None => Ok(DEFAULT_RUNNER_GROUP_ID),
    };
    let group = group.as_ref().map_or("The default group".into(), |group| format!("The group {group:?}"));
    match async { client.find_scale_set(id?, name).await }.await {
        Ok(Some(found)) => Finding::ok(RunnerGroup, format!("{group} has the scale set {name:?}, id {}", found.id)),
        Ok(None) => Finding::ok(RunnerGroup, format!("{group} exists. The scale set {name:?} would be created in it")),
        Err(error) if error.kind() == ErrorKind::NotFound && target.group.is_some() => Finding::failed(
            RunnerGroup,
            format!("{group} does not exist on {url}. Create it, correct spec.runnerGroup, or remove that field"),
        ),
        Err(error) => Finding::failed(RunnerGroup, format!("{group}: {}", explained(&error))),
    }
}

fn explained(error: &Error) -> String {
    match error.status() {
        Some(_) => error.to_string(),
        None => format!("{error}. This was tried from here, and the controller's pod may have other routes and CAs"),
    }
}
