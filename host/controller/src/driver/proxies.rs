//! Joins a spec's proxy with its credentials, for the controller, the runners or the vault.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::{connection, digest};
use paddock_github::{Proxy, ProxyServer};
use secrecy::{ExposeSecret, SecretString};

use super::{
    login::{Resolver, Unresolved, invalid},
    references::Content,
};

/// The values of the runners' proxy variables.
pub(crate) type ProxyVariables = BTreeMap<&'static str, SecretString>;

/// Finds a secret by its name. The field that names it is for messages.
type Secrets<'a> = &'a dyn Fn(&str, &str) -> Result<Arc<Content>, Unresolved>;

#[derive(Default)]
pub(super) struct Route {
    pub(super) proxy: Option<Proxy>,
    /// Empty without a proxy. It is stored, so it is made of salted digests and not of passwords.
    pub(super) digest: String,
}

pub(super) fn secret_names(proxy: &connection::Proxy) -> impl Iterator<Item = &str> {
    let names = proxy.http.iter().chain(&proxy.https).map(|server| server.credential_secret_ref.trim());
    names.filter(|name| !name.is_empty())
}

impl Resolver<'_> {
    /// `noun` is what to call one of `secrets`.
    pub(super) fn proxy(
        &self,
        declared: Option<&connection::Proxy>,
        field: &str,
        noun: &str,
        secrets: Secrets<'_>,
    ) -> Result<Route, Unresolved> {
        let Some(declared) = declared else { return Ok(Route::default()) };
        let mut parts = vec![serde_json::json!(declared).to_string()];
        let mut server = |server: &Option<connection::ProxyServer>, scheme: &str| {
            let Some(server) = server else { return Ok(None) };
            let url = format!("{field}.{scheme}.url");
            let plain =
                ProxyServer::new(&server.url).map_err(|error| invalid("InvalidSpec", format!("{url}: {error}")))?;
            self.tenancy.admit_proxy(&plain, &url)?;
            let (name, field) = (server.credential_secret_ref.trim(), format!("{field}.{scheme}.credentialSecretRef"));
            if name.is_empty() {
                return Ok(Some(plain));
            }
            let secret = secrets(name, &field)?;
            parts.push(secret.digest.clone());
            let unusable =
                |cause: String| invalid("InvalidCredentials", format!("{noun} {name}, named by {field}: {cause}"));
            let value =
                |key: &str| secret.data.get(key).ok_or_else(|| unusable(format!("it has no key {key}. Add it")));
            let joined = plain.with_credentials(value("username")?, value("password")?);
            joined.map(Some).map_err(|error| unusable(error.to_string()))
        };
        let (http, https) = (server(&declared.http, "http")?, server(&declared.https, "https")?);
        let proxy = Proxy { http, https, no_proxy: declared.no_proxy.clone() };
        proxy.validate().map_err(|error| invalid("InvalidSpec", format!("{field}: {error}")))?;
        Ok(Route { proxy: Some(proxy), digest: digest(parts) })
    }
}

impl Route {
    pub(super) fn variables(&self) -> ProxyVariables {
        let Some(proxy) = &self.proxy else { return ProxyVariables::new() };
        let url = |server: &Option<ProxyServer>| server.as_ref().map(ProxyServer::url_with_credentials);
        let exclusions = SecretString::from(proxy.exclusions().collect::<Vec<_>>().join(","));
        let exclusions = Some(exclusions).filter(|list| !list.expose_secret().is_empty());
        let all = [("http_proxy", url(&proxy.http)), ("https_proxy", url(&proxy.https)), ("no_proxy", exclusions)];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}
