//! Resolves a scale set's login once, as its driver would, for `paddock check`.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::{ConfigUrl, ObjectName, declaration::Declaration, scale_set::ScaleSet};
use paddock_github::{ProxyServer, Transports};
use paddock_plan::Problem;
use serde_json::Value;

use super::{
    login::{self, Resolver, Unresolved},
    references::{Content, Need},
};
use crate::{follow::Reading, github::Login, tenancy::Tenancy};

pub struct Rehearsal<'a> {
    pub scale_set: &'a ScaleSet,
    pub declaration: &'a Declaration,
    pub tenancy: &'a Tenancy,
    /// Whether the files that `tenancy` names are this machine's, and not those of a controller elsewhere.
    pub has_certificates: bool,
}

pub enum NoLogin {
    Problem(Problem),
    /// The spec has a mistake, or an object that it needs was not given.
    Unknown,
    /// The vault is allowed, and only the controller can open it.
    CertificateElsewhere,
}

impl From<Unresolved> for NoLogin {
    fn from(unresolved: Unresolved) -> Self {
        match unresolved {
            Unresolved::Unread => Self::Unknown,
            Unresolved::Problem(problem) => Self::Problem(problem),
        }
    }
}

impl Rehearsal<'_> {
    /// The Secrets and ConfigMaps of the scale set's namespace that [`Self::login`] looks at.
    pub fn needs(&self) -> Vec<ObjectName> {
        login::needs(&self.scale_set.spec.connection, self.declaration)
    }

    /// `objects` has `None` for those that do not exist. Only a vault is spoken to.
    pub async fn login(
        &self,
        url: &ConfigUrl,
        objects: &BTreeMap<ObjectName, Option<Value>>,
    ) -> Result<Login, NoLogin> {
        self.tenancy.admit_github(url).map_err(NoLogin::Problem)?;
        self.admit_proxies().map_err(NoLogin::Problem)?;
        let secret = self.declaration.credential_secret.as_deref().map_err(|_| NoLogin::Unknown)?;
        let objects = |object: &ObjectName| {
            let found = objects.get(object)?.as_ref().map(|found| Content::of(object.kind, found, Need::Data));
            Some(found.map_or(Reading::Missing, |content| Reading::Found(Arc::new(content))))
        };
        let resolver = Resolver {
            namespace: &self.scale_set.metadata.namespace,
            connection: &self.scale_set.spec.connection,
            tenancy: self.tenancy,
            transports: &Transports::default(),
            objects: &objects,
        };
        let secrets = match self.declaration.vault.as_ref().map(|vault| resolver.order(vault, secret)).transpose()? {
            Some(_) if !self.has_certificates => return Err(NoLogin::CertificateElsewhere),
            Some(order) => Some(order.read(&mut order.client()).await.map_err(NoLogin::Problem)?),
            None => None,
        };
        Ok(resolver.login(secret, secrets.as_ref())?.login)
    }

    /// A driver finds this on its way. Here the way may end early, at a Secret or a vault that is out of sight.
    fn admit_proxies(&self) -> Result<(), Problem> {
        let connection = &self.scale_set.spec.connection;
        let of_vault = connection.vault().and_then(|vault| vault.proxy.as_ref());
        for (field, proxy) in [("spec.proxy", connection.proxy.as_ref()), ("spec.vaultConfig.proxy", of_vault)] {
            for (scheme, server) in proxy.iter().flat_map(|proxy| [("http", &proxy.http), ("https", &proxy.https)]) {
                if let Some(Ok(server)) = server.as_ref().map(|server| ProxyServer::new(&server.url)) {
                    self.tenancy.admit_proxy(&server, &format!("{field}.{scheme}.url"))?;
                }
            }
        }
        Ok(())
    }
}
