use crate::bindings::wit;

/// Labels or annotations, sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata(pub(crate) Vec<(String, String)>);

impl Metadata {
    /// The value under a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        let index = self.0.binary_search_by(|(known, _)| known.as_str().cmp(key)).ok()?;
        Some(&self.0[index].1)
    }

    /// Whether the key is there, whatever its value.
    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Each key and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Each key.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }
}

/// Another object in the scale set's namespace. Its content is never shown to a policy.
#[derive(Debug)]
pub struct Object(pub(crate) wit::metadata::Object);

impl Object {
    /// Its kind, such as `Secret`.
    pub fn kind(&self) -> String {
        self.0.kind()
    }

    /// Its name.
    pub fn name(&self) -> String {
        self.0.name()
    }

    /// Its labels. Empty in the rollout hook.
    pub fn labels(&self) -> Metadata {
        Metadata(self.0.labels())
    }

    /// Its annotations. Empty in the rollout hook.
    pub fn annotations(&self) -> Metadata {
        Metadata(self.0.annotations())
    }
}
