//! Keeps a scale set's declaration, login and GitHub clients in step with its spec and Secrets.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::{
    ConfigUrl, ObjectName, declaration::Declaration, meta::ObjectMeta, scale_set::ScaleSet, vault::KeyVault,
};
use paddock_github::Transports;
use paddock_plan::{Inputs, Problem};

use super::{
    ProxyVariables,
    login::{self, Resolved, Resolver, Unresolved},
    references::{Need, References},
    vault::{Follower, Latest},
};
use crate::{
    follow::Reading,
    github::{Connector, GitHub},
    store::Slot,
    supervisor::Shared,
    tenancy::Tenancy,
};

pub(crate) struct InputTracker {
    connector: Arc<dyn Connector>,
    tenancy: Arc<Tenancy>,
    transports: Arc<Transports>,
    slot: Arc<Slot>,
    references: References,
    vault: Option<Follower>,
    declared: Option<(Arc<ScaleSet>, Arc<Declaration>)>,
    resolved: Option<Resolved>,
    /// The vault that `resolved` came from.
    resolved_from: Option<KeyVault>,
    inputs: Inputs,
    /// The URL that the spec gives or, while that is invalid, the one that it was registered under.
    url: Option<ConfigUrl>,
    /// By URL identity. A former URL keeps the last client that it had, for cleaning up there.
    clients: BTreeMap<String, Arc<dyn GitHub>>,
}

impl InputTracker {
    pub(crate) fn new(shared: &Shared, slot: Arc<Slot>) -> Self {
        Self {
            connector: Arc::clone(&shared.context.github),
            tenancy: Arc::clone(&shared.context.tenancy),
            transports: Arc::clone(&shared.transports),
            references: References::new(shared, Arc::clone(&slot)),
            slot,
            vault: None,
            declared: None,
            resolved: None,
            resolved_from: None,
            inputs: Inputs::default(),
            url: None,
            clients: BTreeMap::new(),
        }
    }

    pub(crate) fn update(&mut self, scale_set: &Arc<ScaleSet>) -> (Arc<Declaration>, Inputs) {
        let same = self.declared.as_ref().filter(|(known, _)| {
            let [known, now] = [known, scale_set].map(|set| &set.metadata);
            (known.generation, &known.labels, &known.annotations) == (now.generation, &now.labels, &now.annotations)
        });
        let redeclared = same.is_none();
        let declaration = same.map_or_else(|| Arc::new(Declaration::of(scale_set)), |(_, known)| Arc::clone(known));
        // Always the newest copy, so that no older one is kept alive.
        self.declared = Some((Arc::clone(scale_set), Arc::clone(&declaration)));
        if redeclared {
            self.follow(scale_set, &declaration);
        }
        if self.references.take_changed() || redeclared || self.vault.as_ref().is_some_and(Follower::has_changed) {
            self.resolve(scale_set, &declaration);
        }

        let mut inputs = self.inputs.clone();
        let client = self.url.as_ref().and_then(|url| self.clients.get(&url.identity()));
        if let (Some(access), Some(client)) = (&mut inputs.access, client) {
            access.expires_at = client.credential_expiry();
        }
        (declaration, inputs)
    }

    fn follow(&mut self, scale_set: &ScaleSet, declaration: &Declaration) {
        let in_template = declaration.template.iter().flat_map(|template| template.references());
        let for_login = login::needs(&scale_set.spec.connection, declaration);
        let wanted = in_template.map(|object| (object, Need::Digest));
        self.references.follow(wanted.chain(for_login.into_iter().map(|object| (object, Need::Data))).collect());
    }

    fn resolve(&mut self, scale_set: &ScaleSet, declaration: &Declaration) {
        let secret = declaration.credential_secret.as_deref();
        let registered = || scale_set.status.scale_set.as_ref()?.url.parse().ok();
        let url =
            declaration.target.as_ref().map(|target| target.url.clone()).ok().or_else(registered).or(self.url.take());

        self.inputs.settled = self.references.all_read();
        let follower = self.vault.take();
        let refusal = url.as_ref().and_then(|url| self.tenancy.admit_github(url).err());
        let attempt = match (refusal, secret) {
            (Some(refusal), _) => {
                self.resolved = None;
                Err(refusal.into())
            }
            (None, Ok(secret)) => self.login(scale_set, declaration.vault.as_ref(), secret, follower),
            (None, Err(_)) => Err(Unresolved::Unread),
        };
        let refused = matches!(attempt, Err(Unresolved::Problem(_)));
        self.inputs.problem = match attempt {
            Ok((resolved, trouble)) => {
                (self.resolved, self.resolved_from) = (Some(resolved), declaration.vault.clone());
                trouble
            }
            Err(Unresolved::Problem(problem)) => Some(problem),
            Err(Unresolved::Unread) => None,
        };
        // Credentials that are only remembered were given for one host, and are not offered to another.
        let named = self.resolved_from == declaration.vault
            && secret.is_ok_and(|secret| self.resolved.as_ref().is_some_and(|last| last.access.secret_name == secret));
        let moved =
            self.url.as_ref().zip(url.as_ref()).is_some_and(|(old, new)| old.url().origin() != new.url().origin());
        if moved && (!named || refused) {
            self.resolved = None;
        }
        if let (Some(url), Some(resolved)) = (&url, &self.resolved) {
            self.clients.insert(url.identity(), self.connector.client(url, &resolved.login));
        }
        self.url = url;

        self.inputs.access = self.resolved.as_ref().map(|resolved| resolved.access.clone());
        let in_template = declaration.template.iter().flat_map(|template| template.references());
        let digests = in_template.filter_map(|object| match self.references.get(&object)? {
            Reading::Found(content) => Some((object.to_string(), content.digest.clone())),
            Reading::Missing => Some((object.to_string(), "absent".into())),
            Reading::Forbidden => None,
        });
        self.inputs.references = digests.collect();
    }

    /// Also gives what is wrong with a vault whose last secrets still serve. Keeps `follower` if it is still wanted.
    fn login(
        &mut self,
        scale_set: &ScaleSet,
        vault: Option<&KeyVault>,
        secret: &str,
        follower: Option<Follower>,
    ) -> Result<(Resolved, Option<Problem>), Unresolved> {
        let resolver = Resolver {
            namespace: &scale_set.metadata.namespace,
            connection: &scale_set.spec.connection,
            tenancy: &self.tenancy,
            transports: &self.transports,
            objects: &|object| self.references.get(object),
        };
        let Some(vault) = vault else { return Ok((resolver.login(secret, None)?, None)) };
        let order = resolver.order(vault, secret)?;
        let follower = follower.filter(|follower| follower.follows(&order));
        let follower = follower.unwrap_or_else(|| Follower::start(order, Arc::clone(&self.slot)));
        match self.vault.insert(follower).take() {
            Latest { secrets: Some(secrets), trouble } => {
                let trouble = trouble.map(|Problem { reason, message, .. }| {
                    Problem::degraded(reason, format!("{message} What was last read serves until a restart."))
                });
                Ok((resolver.login(secret, Some(&secrets))?, trouble))
            }
            Latest { secrets: None, trouble: Some(trouble) } => Err(trouble.into()),
            Latest { secrets: None, trouble: None } => {
                self.inputs.settled = false;
                Err(Unresolved::Unread)
            }
        }
    }

    /// The client for a URL that this scale set uses or has used. Its credentials go to no other host.
    pub(crate) fn client(&mut self, url: &str) -> Option<Arc<dyn GitHub>> {
        let url: ConfigUrl = url.parse().ok()?;
        if !self.clients.contains_key(&url.identity()) && self.url.as_ref()?.url().origin() == url.url().origin() {
            self.clients.insert(url.identity(), self.connector.client(&url, &self.resolved.as_ref()?.login));
        }
        self.clients.get(&url.identity()).cloned()
    }

    /// Drops a former URL's client that GitHub has refused, if the credentials in force may be tried there.
    pub(crate) fn refused_at(&mut self, url: &str) {
        if let (Ok(url), Some(current), Some(_)) = (url.parse::<ConfigUrl>(), &self.url, &self.resolved)
            && url.identity() != current.identity()
            && url.url().origin() == current.url().origin()
        {
            self.clients.remove(&url.identity());
        }
    }

    pub(crate) fn proxy_variables(&self) -> Arc<ProxyVariables> {
        self.resolved.as_ref().map(|resolved| Arc::clone(&resolved.proxy_variables)).unwrap_or_default()
    }

    pub(crate) fn metadata(&self, object: &ObjectName) -> Option<ObjectMeta> {
        match self.references.get(object)? {
            Reading::Found(content) => Some(content.metadata.clone()),
            Reading::Missing | Reading::Forbidden => None,
        }
    }

    pub(crate) fn reread(&self) {
        self.references.hurry();
        self.vault.iter().for_each(Follower::hurry);
    }
}
