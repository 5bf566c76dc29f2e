//! Keeps a scale set's declaration, login and GitHub clients in step with its spec and Secrets.

use std::{collections::BTreeMap, sync::Arc};

use paddock_api::{ConfigUrl, ObjectName, declaration::Declaration, meta::ObjectMeta, scale_set::ScaleSet};
use paddock_plan::Inputs;

use super::{
    login::{self, ProxyVariables, Resolved, Unresolved},
    references::{Need, References},
};
use crate::{
    Context,
    follow::Reading,
    github::{Connector, GitHub},
    store::Slot,
};

pub(crate) struct InputTracker {
    connector: Arc<dyn Connector>,
    references: References,
    declared: Option<(Arc<ScaleSet>, Arc<Declaration>)>,
    resolved: Option<Resolved>,
    inputs: Inputs,
    /// The URL that the spec gives or, while that is invalid, the one that it was registered under.
    url: Option<ConfigUrl>,
    /// By URL identity. A former URL keeps the last client that it had, for cleaning up there.
    clients: BTreeMap<String, Arc<dyn GitHub>>,
}

impl InputTracker {
    pub(crate) fn new(context: &Context, slot: Arc<Slot>) -> Self {
        Self {
            connector: Arc::clone(&context.github),
            references: References::new(Arc::clone(&context.cluster), slot),
            declared: None,
            resolved: None,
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
        if redeclared {
            self.declared = Some((Arc::clone(scale_set), Arc::clone(&declaration)));
            self.follow(scale_set, &declaration);
        }
        if self.references.take_changed() || redeclared {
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
        let for_login = login::needs(&scale_set.spec.connection, declaration.credential_secret.as_deref().ok());
        let wanted = in_template.map(|object| (object, Need::Digest));
        self.references.follow(wanted.chain(for_login.into_iter().map(|object| (object, Need::Data))).collect());
    }

    fn resolve(&mut self, scale_set: &ScaleSet, declaration: &Declaration) {
        let (namespace, connection) = (&scale_set.metadata.namespace, &scale_set.spec.connection);
        let secret = declaration.credential_secret.as_deref();
        let registered = || scale_set.status.scale_set.as_ref()?.url.parse().ok();
        let url =
            declaration.target.as_ref().map(|target| target.url.clone()).ok().or_else(registered).or(self.url.take());

        match secret.map(|secret| login::resolve(namespace, connection, secret, &self.references)) {
            Ok(Ok(resolved)) => (self.resolved, self.inputs.problem) = (Some(resolved), None),
            Ok(Err(Unresolved::Problem(problem))) => self.inputs.problem = Some(problem),
            Ok(Err(Unresolved::Unread)) | Err(_) => self.inputs.problem = None,
        }
        // Credentials that are only remembered were given for one host, and are not offered to another.
        let named =
            secret.is_ok_and(|secret| self.resolved.as_ref().is_some_and(|last| last.access.secret_name == secret));
        let moved =
            self.url.as_ref().zip(url.as_ref()).is_some_and(|(old, new)| old.url().origin() != new.url().origin());
        if moved && (!named || self.inputs.problem.is_some()) {
            self.resolved = None;
        }
        if let (Some(url), Some(resolved)) = (&url, &self.resolved) {
            self.clients.insert(url.identity(), self.connector.client(url, &resolved.login));
        }
        self.url = url;

        self.inputs.settled = self.references.all_read();
        self.inputs.access = self.resolved.as_ref().map(|resolved| resolved.access.clone());
        let in_template = declaration.template.iter().flat_map(|template| template.references());
        let digests = in_template.filter_map(|object| match self.references.get(&object)? {
            Reading::Found(content) => Some((object.to_string(), content.digest.clone())),
            Reading::Missing => Some((object.to_string(), "absent".into())),
            Reading::Forbidden => None,
        });
        self.inputs.references = digests.collect();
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
    }
}
