//! Turns a spec's credentials, proxy and CA into a login, or into the problem with them.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::{
    Kind, ObjectName,
    connection::{ConfigMapKey, Connection},
    declaration::Declaration,
    digest, names,
};
use paddock_github::{Credentials, Transports};
use paddock_plan::{Access, Problem};

use super::{
    proxies::{self, ProxyVariables},
    references::Content,
};
use crate::{follow::Reading, github::Login, tenancy::Tenancy};

/// What was read from a vault, by name.
pub(super) type VaultSecrets = BTreeMap<String, Arc<Content>>;

pub(super) struct Resolved {
    pub(super) login: Login,
    pub(super) access: Access,
    pub(super) proxy_variables: Arc<ProxyVariables>,
}

pub(super) enum Unresolved {
    /// Something has yet to be read.
    Unread,
    Problem(Problem),
}

impl From<Problem> for Unresolved {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

/// The objects that a [`Resolver`] reads.
pub(super) fn needs(connection: &Connection, declaration: &Declaration) -> Vec<ObjectName> {
    let own = declaration.credential_secret.as_deref().ok().filter(|_| declaration.vault.is_none());
    let proxies = connection.proxy.iter().chain(connection.vault().and_then(|vault| vault.proxy.as_ref()));
    let secrets = own.into_iter().chain(proxies.flat_map(proxies::secret_names));
    let secrets = secrets.map(|name| ObjectName::new(Kind::Secret, name));
    let ca = ca_source(connection).map(|source| ObjectName::new(Kind::ConfigMap, &source.name));
    secrets.chain(ca).filter(|object| names::is_subdomain(&object.name)).collect()
}

fn ca_source(connection: &Connection) -> Option<&ConfigMapKey> {
    connection.github_server_tls.as_ref()?.certificate_from.as_ref()?.config_map_key_ref.as_ref()
}

/// It does no I/O.
pub(super) struct Resolver<'a> {
    pub(super) namespace: &'a str,
    pub(super) connection: &'a Connection,
    pub(super) tenancy: &'a Tenancy,
    pub(super) transports: &'a Transports,
    /// `None` for an object that has yet to be read.
    pub(super) objects: &'a dyn Fn(&ObjectName) -> Option<Reading<Arc<Content>>>,
}

impl Resolver<'_> {
    /// `vault` is given if, and only if, the spec names one.
    pub(super) fn login(&self, secret_name: &str, vault: Option<&VaultSecrets>) -> Result<Resolved, Unresolved> {
        let own = |name: &str, field: &str| match vault {
            Some(vault) => vault.get(name).cloned().ok_or(Unresolved::Unread),
            None => self.read(Kind::Secret, name, field),
        };
        let noun = self.connection.secret_noun();
        let secret = own(secret_name, "spec.githubConfigSecret")?;
        let credentials = Credentials::from_secret(&secret.data).map_err(|error| {
            invalid("InvalidCredentials", format!("{noun} {secret_name}, named by spec.githubConfigSecret: {error}"))
        })?;

        let declared = self.connection.proxy.as_ref();
        let for_controller = self.proxy(declared, "spec.proxy", noun, &own)?;
        // Beside a vault, ARC gives runners the Secret of the same name, which may be another account's.
        let for_runners = self.proxy(declared, "spec.proxy", "Secret", &|name, field| {
            let exists = (self.objects)(&ObjectName::new(Kind::Secret, name)) != Some(Reading::Missing);
            if exists && names::is_subdomain(name) { self.read(Kind::Secret, name, field) } else { own(name, field) }
        })?;
        let ca = self.certificates()?;
        let transport = self
            .transports
            .get(for_controller.proxy.as_ref(), ca.as_deref())
            .map_err(|error| invalid("InvalidSpec", format!("spec.githubServerTLS: {error}")))?;

        let proxy_variables = for_runners.variables();
        let access = Access {
            credentials: secret.digest.clone(),
            proxy: match (for_controller.digest, for_runners.digest) {
                (controller, runners) if controller == runners => controller,
                (controller, runners) => digest([controller, runners]),
            },
            ca: ca.map(|pem| digest([pem])).unwrap_or_default(),
            secret_name: secret_name.into(),
            secret_version: secret.metadata.resource_version.clone(),
            expires_at: None,
            proxy_variables: proxy_variables.keys().copied().collect(),
        };
        let route = [access.proxy.clone(), access.ca.clone()];
        let login = Login { namespace: self.namespace.into(), credentials, transport, route };
        Ok(Resolved { login, access, proxy_variables: Arc::new(proxy_variables) })
    }

    fn certificates(&self) -> Result<Option<Vec<u8>>, Unresolved> {
        const FIELD: &str = "spec.githubServerTLS.certificateFrom.configMapKeyRef";
        let Some(ConfigMapKey { name, key, optional }) = ca_source(self.connection) else { return Ok(None) };
        if *optional && (self.objects)(&ObjectName::new(Kind::ConfigMap, name)) == Some(Reading::Missing) {
            return Ok(None);
        }
        match self.read(Kind::ConfigMap, name, FIELD)?.data.get(key) {
            None if !optional => {
                let message = format!("ConfigMap {name} has no key {key:?}. Add it, or correct {FIELD}.key.");
                Err(invalid("InvalidSpec", message))
            }
            pem => Ok(pem.cloned()),
        }
    }

    pub(super) fn read(&self, kind: Kind, name: &str, field: &str) -> Result<Arc<Content>, Unresolved> {
        if !names::is_subdomain(name) {
            return Err(invalid("InvalidSpec", format!("{field} is not the name of a {kind}. Correct it.")));
        }
        // Neither is `Stalled`: the object, or the Role, is often applied a moment after the scale set.
        let problem = match (self.objects)(&ObjectName::new(kind, name)).ok_or(Unresolved::Unread)? {
            Reading::Found(content) => return Ok(content),
            Reading::Missing => Problem::waiting(
                if kind == Kind::Secret { "SecretNotFound" } else { "ConfigMapNotFound" },
                format!(
                    "{kind} {name}, named by {field}, does not exist in this namespace. \
                     Create it, or correct that field."
                ),
            ),
            Reading::Forbidden => Problem::waiting(
                "Forbidden",
                format!(
                    "The controller may not read {kind} {name}, named by {field}. Bind the controller's \
                     ServiceAccount to a Role in this namespace that allows get on {}, as the scale set charts do.",
                    kind.plural()
                ),
            ),
        };
        Err(problem.into())
    }
}

pub(super) fn invalid(reason: &'static str, message: String) -> Unresolved {
    Problem::stalled(reason, message).into()
}
