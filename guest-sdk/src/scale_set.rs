use std::cell::OnceCell;

use crate::Metadata;
use crate::bindings::wit;

/// The AutoscalingRunnerSet that a decision is for.
#[derive(Debug)]
pub struct ScaleSet {
    host: wit::metadata::ScaleSet,
    labels: OnceCell<Metadata>,
    annotations: OnceCell<Metadata>,
    namespace_labels: OnceCell<Option<Metadata>>,
}

impl ScaleSet {
    pub(crate) fn new(host: wit::metadata::ScaleSet) -> Self {
        Self { host, labels: OnceCell::new(), annotations: OnceCell::new(), namespace_labels: OnceCell::new() }
    }

    /// Its name in Kubernetes.
    pub fn name(&self) -> String {
        self.host.name()
    }

    /// Its namespace, which is also that of its children.
    pub fn namespace(&self) -> String {
        self.host.namespace()
    }

    /// Its labels.
    pub fn labels(&self) -> &Metadata {
        self.labels.get_or_init(|| Metadata(self.host.labels()))
    }

    /// One of its labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key)
    }

    /// Its annotations, without those that hold a whole object and without credentials in URLs.
    pub fn annotations(&self) -> &Metadata {
        self.annotations.get_or_init(|| Metadata(self.host.annotations()))
    }

    /// One of its annotations.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key)
    }

    /// Its Namespace's labels; `None` where the controller may not read them.
    pub fn namespace_labels(&self) -> Option<&Metadata> {
        self.namespace_labels.get_or_init(|| self.host.namespace_labels().map(Metadata)).as_ref()
    }

    /// One of its Namespace's labels.
    pub fn namespace_label(&self, key: &str) -> Option<&str> {
        self.namespace_labels()?.get(key)
    }

    /// Its name on GitHub, which workflows use in `runs-on`.
    pub fn github_name(&self) -> String {
        self.host.github_name()
    }

    /// `github.com`, or the host of another GitHub.
    pub fn github_host(&self) -> String {
        self.host.github_host()
    }

    /// The enterprise, if the runners register with one.
    pub fn enterprise(&self) -> Option<String> {
        self.host.enterprise()
    }

    /// The organisation, or the owner of the [`repository`](Self::repository).
    pub fn organization(&self) -> Option<String> {
        self.host.organization()
    }

    /// The repository without its owner, if the runners register with one.
    pub fn repository(&self) -> Option<String> {
        self.host.repository()
    }

    /// The runner group, if the scale set names one.
    pub fn runner_group(&self) -> Option<String> {
        self.host.runner_group()
    }
}
