use paddock_sdk::prelude::Deserialize;

/// Keys by which deployment tools recognise their own objects. A copy on a child gets it pruned,
/// or shown as something that it is not.
const OWNERSHIP_KEYS: [&str; 2] = ["app.kubernetes.io/instance", "app.kubernetes.io/managed-by"];

/// The same for every key under these domains and their subdomains.
const OWNERSHIP_DOMAINS: [&str; 15] = [
    "applyset.kubernetes.io",
    "argocd.argoproj.io",
    "config.k8s.io",
    "config.kubernetes.io",
    "configmanagement.gke.io",
    "configsync.gke.io",
    "crossplane.io",
    "fleet.cattle.io",
    "fluxcd.controlplane.io",
    "fluxcd.io",
    "helm.sh",
    "kapp.k14s.io",
    "kubectl.kubernetes.io",
    "objectset.rio.cattle.io",
    "pulumi.com",
];

pub(crate) fn marks_ownership(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_under = |owner: &&str| domain.strip_suffix(owner).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
    OWNERSHIP_KEYS.contains(&key) || OWNERSHIP_DOMAINS.iter().any(is_under)
}

/// A label key, or a prefix followed by `*`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(String);

impl Pattern {
    pub(crate) fn matches(&self, key: &str) -> bool {
        self.0.strip_suffix('*').map_or(key == self.0, |prefix| key.starts_with(prefix))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let fits_a_key = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        if text.strip_suffix('*').unwrap_or(&text).chars().all(fits_a_key) && !text.ends_with('/') {
            Ok(Self(text))
        } else {
            Err(format!("`{text}` matches no label; write a key, or a prefix such as example.com/*"))
        }
    }
}
