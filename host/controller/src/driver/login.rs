//! Turns a spec's credentials, proxy and CA into a login, or into the problem with them.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::{
    Kind, ObjectName,
    connection::{self, ConfigMapKey, Connection},
    digest, names,
};
use paddock_github::{Credentials, Proxy, ProxyServer, Transport};
use paddock_plan::{Access, Problem};
use secrecy::{ExposeSecret, SecretString};

use super::references::{Content, References};
use crate::{follow::Reading, github::Login};

/// The values of the runners' proxy variables.
pub(crate) type ProxyVariables = BTreeMap<&'static str, SecretString>;

pub(crate) struct Resolved {
    pub(crate) login: Login,
    pub(crate) access: Access,
    pub(crate) proxy_variables: Arc<ProxyVariables>,
}

pub(crate) enum Unresolved {
    /// Something has yet to be read.
    Unread,
    Problem(Problem),
}

/// The objects that [`resolve`] reads.
pub(crate) fn needs(connection: &Connection, credential_secret: Option<&str>) -> Vec<ObjectName> {
    let servers = connection.proxy.iter().flat_map(|proxy| proxy.http.iter().chain(&proxy.https));
    let secrets = credential_secret.into_iter().chain(servers.map(|server| server.credential_secret_ref.as_str()));
    let secrets = secrets.map(|name| ObjectName::new(Kind::Secret, name));
    let ca = ca_source(connection).map(|source| ObjectName::new(Kind::ConfigMap, &source.name));
    secrets.chain(ca).filter(|object| names::is_subdomain(&object.name)).collect()
}

fn ca_source(connection: &Connection) -> Option<&ConfigMapKey> {
    connection.github_server_tls.as_ref()?.certificate_from.as_ref()?.config_map_key_ref.as_ref()
}

pub(crate) fn resolve(
    namespace: &str,
    connection: &Connection,
    secret_name: &str,
    references: &References,
) -> Result<Resolved, Unresolved> {
    let secret = read(references, Kind::Secret, secret_name, "spec.githubConfigSecret")?;
    let credentials = Credentials::from_secret(&secret.data).map_err(|error| {
        invalid("InvalidCredentials", format!("Secret {secret_name}, named by spec.githubConfigSecret: {error}"))
    })?;

    let server = |server: &Option<connection::ProxyServer>, scheme: &str| {
        server.as_ref().map(|server| proxy_server(server, scheme, references)).transpose()
    };
    let proxy = match &connection.proxy {
        Some(proxy) => Some(Proxy {
            http: server(&proxy.http, "http")?,
            https: server(&proxy.https, "https")?,
            no_proxy: proxy.no_proxy.clone(),
        }),
        None => None,
    };
    let proxy_variables = proxy.as_ref().map(variables).unwrap_or_default();
    let ca = certificates(connection, references)?;
    let transport = Transport::new(proxy.as_ref(), ca.as_deref()).map_err(|error| {
        let field = if Transport::new(proxy.as_ref(), None).is_ok() { "spec.githubServerTLS" } else { "spec.proxy" };
        invalid("InvalidSpec", format!("{field}: {error}"))
    })?;

    // The proxy's digest is stored, so it is made of its Secrets' salted digests and not of their passwords.
    let proxy_digest = connection.proxy.as_ref().map(|proxy| {
        let secrets = needs(connection, None).into_iter().filter(|object| object.kind == Kind::Secret);
        let secrets = secrets.filter_map(|object| match references.get(&object)? {
            Reading::Found(content) => Some(content.digest.clone()),
            Reading::Missing | Reading::Forbidden => None,
        });
        digest([serde_json::json!(proxy).to_string()].into_iter().chain(secrets))
    });
    let access = Access {
        credentials: secret.digest.clone(),
        proxy: proxy_digest.unwrap_or_default(),
        ca: ca.map(|pem| digest([pem])).unwrap_or_default(),
        secret_name: secret_name.into(),
        secret_version: secret.metadata.resource_version.clone(),
        expires_at: None,
        proxy_variables: proxy_variables.keys().copied().collect(),
    };
    let route = [access.proxy.clone(), access.ca.clone()];
    let login = Login { namespace: namespace.into(), credentials, transport, route };
    Ok(Resolved { login, access, proxy_variables: Arc::new(proxy_variables) })
}

fn proxy_server(
    server: &connection::ProxyServer,
    scheme: &str,
    references: &References,
) -> Result<ProxyServer, Unresolved> {
    let field = format!("spec.proxy.{scheme}");
    let plain =
        ProxyServer::new(&server.url).map_err(|error| invalid("InvalidSpec", format!("{field}.url: {error}")))?;
    let name = &server.credential_secret_ref;
    if name.is_empty() {
        return Ok(plain);
    }
    let secret = read(references, Kind::Secret, name, &format!("{field}.credentialSecretRef"))?;
    let unusable = |cause: String| {
        invalid("InvalidCredentials", format!("Secret {name}, named by {field}.credentialSecretRef: {cause}"))
    };
    let value = |key: &str| secret.data.get(key).ok_or_else(|| unusable(format!("it has no key {key}. Add it")));
    plain.with_credentials(value("username")?, value("password")?).map_err(|error| unusable(error.to_string()))
}

fn variables(proxy: &Proxy) -> ProxyVariables {
    let url = |server: &Option<ProxyServer>| server.as_ref().map(ProxyServer::url_with_credentials);
    let exclusions = SecretString::from(proxy.no_proxy.join(","));
    let exclusions = Some(exclusions).filter(|list| !list.expose_secret().is_empty());
    let all = [("http_proxy", url(&proxy.http)), ("https_proxy", url(&proxy.https)), ("no_proxy", exclusions)];
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn certificates(connection: &Connection, references: &References) -> Result<Option<Vec<u8>>, Unresolved> {
    const FIELD: &str = "spec.githubServerTLS.certificateFrom.configMapKeyRef";
    let Some(ConfigMapKey { name, key, optional }) = ca_source(connection) else { return Ok(None) };
    if *optional && references.get(&ObjectName::new(Kind::ConfigMap, name)) == Some(Reading::Missing) {
        return Ok(None);
    }
    match read(references, Kind::ConfigMap, name, FIELD)?.data.get(key) {
        None if !optional => {
            Err(invalid("InvalidSpec", format!("ConfigMap {name} has no key {key:?}. Add it, or correct {FIELD}.key.")))
        }
        pem => Ok(pem.cloned()),
    }
}

fn read(references: &References, kind: Kind, name: &str, field: &str) -> Result<Arc<Content>, Unresolved> {
    if !names::is_subdomain(name) {
        return Err(invalid("InvalidSpec", format!("{field} is not the name of a {kind}. Correct it.")));
    }
    // Neither is `Stalled`: the object, or the Role, is often applied a moment after the scale set.
    let problem = match references.get(&ObjectName::new(kind, name)).ok_or(Unresolved::Unread)? {
        Reading::Found(content) => return Ok(content),
        Reading::Missing => Problem::waiting(
            if kind == Kind::Secret { "SecretNotFound" } else { "ConfigMapNotFound" },
            format!(
                "{kind} {name}, named by {field}, does not exist in this namespace. Create it, or correct that field."
            ),
        ),
        Reading::Forbidden => Problem::waiting(
            "Forbidden",
            format!(
                "The controller may not read {kind} {name}, named by {field}. Bind the controller's ServiceAccount \
                 to a Role in this namespace that allows get on {}, as the scale set charts do.",
                kind.plural()
            ),
        ),
    };
    Err(Unresolved::Problem(problem))
}

fn invalid(reason: &'static str, message: String) -> Unresolved {
    Unresolved::Problem(Problem::stalled(reason, message))
}
