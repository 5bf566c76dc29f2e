use crate::bindings::wit::naming_types as host;
use crate::{Child, ScaleSet};

/// Asks what a child is called.
#[derive(Debug)]
pub struct NamingRequest<'a> {
    pub(crate) host: &'a host::Request,
    pub(crate) scale_set: ScaleSet,
}

impl NamingRequest<'_> {
    /// The scale set that the decision is for.
    pub fn scale_set(&self) -> &ScaleSet {
        &self.scale_set
    }

    /// What the name is for.
    ///
    /// | Child | The decision is | `default` gives |
    /// |---|---|---|
    /// | [`Child::Listener`] | the whole name | `{name}-listener` |
    /// | [`Child::RunnerSet`] | a base, to which the host appends the revision | `{name}` |
    /// | [`Child::Runner`] | a prefix, to which the host appends a unique part | `{name}-runner` |
    pub fn child(&self) -> Child {
        Child::parse(&self.host.child())
    }
}

/// A child's name. Keep the scale set's name in it, so that two sets in a namespace differ.
#[derive(Debug)]
pub struct NamingDecision<'a>(pub(crate) &'a host::Decision);

impl NamingDecision<'_> {
    /// The name so far.
    pub fn name(&self) -> String {
        self.0.name()
    }

    /// Replaces the name. The call fails unless it is a DNS-1123 subdomain; see [`to_name`]. The
    /// host shortens a long name, keeping it unique.
    pub fn set_name(&mut self, name: impl AsRef<str>) {
        self.0.set_name(name.as_ref());
    }
}

/// Makes any text valid as part of a name. It is empty if the text has no ASCII letter or digit.
///
/// ```
/// assert_eq!(paddock_sdk::to_name("Acme_Corp"), "acme-corp");
/// ```
pub fn to_name(text: &str) -> String {
    crate::labels::words(text, |c| c.is_ascii_alphanumeric() || c == '-').to_ascii_lowercase()
}
