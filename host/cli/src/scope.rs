//! kubectl's flags for choosing a cluster and its namespaces.

use clap::Args;
use kube::Client;

#[derive(Args)]
pub(crate) struct Scope {
    /// The namespace; can be repeated [default: the context's]
    #[arg(short, long, value_delimiter = ',', value_parser = namespace)]
    namespace: Vec<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
}

/// A choice of namespaces.
#[derive(Clone, Debug)]
pub(crate) struct Namespaces(Vec<String>);

impl Scope {
    /// The namespaces that `-n` names.
    pub(crate) fn given(&self) -> &[String] {
        &self.namespace
    }

    pub(crate) async fn connect(&self) -> anyhow::Result<(Client, Namespaces)> {
        let client = paddock_controller::connect(self.context.as_deref()).await?;
        let mut names = match self.namespace.as_slice() {
            _ if self.all_namespaces => Vec::new(),
            [] => vec![client.default_namespace().to_owned()],
            given => given.to_vec(),
        };
        names.sort();
        names.dedup();
        Ok((client, Namespaces(names)))
    }
}

impl Namespaces {
    /// Empty for all.
    pub(crate) fn names(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn contains(&self, namespace: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|name| name == namespace)
    }

    /// Where to list: each namespace, or `None` once for the whole cluster.
    pub(crate) fn queries(&self) -> Vec<Option<&str>> {
        if self.0.is_empty() { vec![None] } else { self.0.iter().map(|name| Some(name.as_str())).collect() }
    }
}

impl std::fmt::Display for Namespaces {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.as_slice() {
            [] => f.write_str("any namespace"),
            [only] => write!(f, "namespace {only}"),
            several => write!(f, "namespaces {}", several.join(", ")),
        }
    }
}

fn namespace(text: &str) -> Result<String, String> {
    let name = text.trim();
    if paddock_api::names::is_subdomain(name) {
        Ok(name.into())
    } else {
        Err(format!("{name:?} is not the name of a namespace"))
    }
}
