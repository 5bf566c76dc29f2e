use crate::bindings::wit::{self, labels_types as host};
use crate::{Error, Metadata, ScaleSet};

/// Asks which labels and annotations a child carries.
#[derive(Debug)]
pub struct LabelsRequest<'a> {
    pub(crate) host: &'a host::Request,
    pub(crate) scale_set: ScaleSet,
}

impl LabelsRequest<'_> {
    /// The scale set that the decision is for.
    pub fn scale_set(&self) -> &ScaleSet {
        &self.scale_set
    }

    /// The kind of child.
    pub fn child(&self) -> Child {
        Child::parse(&self.host.child())
    }

    /// The runner's job, once one has started.
    pub fn job(&self) -> Option<Job> {
        self.host.job().map(Job)
    }
}

/// A kind of object that Paddock makes for a scale set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Child {
    /// The AutoscalingListener.
    Listener,
    /// An EphemeralRunnerSet: one revision of the template.
    RunnerSet,
    /// An EphemeralRunner.
    Runner,
    /// A runner's pod, which has its runner's name.
    Pod,
    /// A Secret that Paddock makes.
    Secret,
    /// A kind that is newer than this SDK.
    #[doc(hidden)]
    Unknown,
}

impl Child {
    pub(crate) fn parse(kind: &str) -> Self {
        match kind {
            "listener" => Self::Listener,
            "runner-set" => Self::RunnerSet,
            "runner" => Self::Runner,
            "pod" => Self::Pod,
            "secret" => Self::Secret,
            _ => Self::Unknown,
        }
    }
}

/// A workflow job. Workflow authors choose its text, so pass that through [`to_label_value`].
#[derive(Debug)]
pub struct Job(host::Job);

impl Job {
    /// The repository, as `owner/name`.
    pub fn repository(&self) -> String {
        self.0.repository()
    }

    /// Such as `acme/shop/.github/workflows/ci.yml@refs/heads/main`.
    pub fn workflow_ref(&self) -> String {
        self.0.workflow_ref()
    }

    /// The job's name as GitHub shows it.
    pub fn display_name(&self) -> String {
        self.0.display_name()
    }

    /// What started the workflow, such as `push`.
    pub fn event(&self) -> String {
        self.0.event()
    }

    /// The id of the workflow run.
    pub fn run_id(&self) -> u64 {
        self.0.run_id()
    }
}

/// A child's labels and annotations. The host adds its own [reserved](is_reserved) ones afterwards.
#[derive(Debug)]
pub struct LabelsDecision<'a>(pub(crate) &'a host::Decision);

impl LabelsDecision<'_> {
    /// A copy of the labels so far.
    pub fn labels(&self) -> Metadata {
        Metadata(self.0.labels())
    }

    /// Adds or replaces a label. The call fails unless [`check_label`] would accept it.
    pub fn set_label(&mut self, key: impl AsRef<str>, value: impl AsRef<str>) {
        self.0.set_label(key.as_ref(), value.as_ref());
    }

    /// Removes a label, if it is there.
    pub fn remove_label(&mut self, key: impl AsRef<str>) {
        self.0.remove_label(key.as_ref());
    }

    /// A copy of the annotations so far.
    pub fn annotations(&self) -> Metadata {
        Metadata(self.0.annotations())
    }

    /// Adds or replaces an annotation. The call fails if the key is invalid or reserved.
    pub fn set_annotation(&mut self, key: impl AsRef<str>, value: impl AsRef<str>) {
        self.0.set_annotation(key.as_ref(), value.as_ref());
    }

    /// Removes an annotation, if it is there.
    pub fn remove_annotation(&mut self, key: impl AsRef<str>) {
        self.0.remove_annotation(key.as_ref());
    }

    /// Removes every label and annotation whose key is `unwanted`.
    pub fn remove_keys(&mut self, unwanted: impl Fn(&str) -> bool) {
        self.labels().keys().filter(|key| unwanted(key)).for_each(|key| self.remove_label(key));
        self.annotations().keys().filter(|key| unwanted(key)).for_each(|key| self.remove_annotation(key));
    }
}

/// Whether a label or annotation key is Paddock's own, and so out of a policy's reach.
pub fn is_reserved(key: &str) -> bool {
    wit::metadata::is_reserved(key)
}

/// Whether a policy may set this label. Use it in [`validate`](crate::Policy::validate) on labels
/// that come from settings.
pub fn check_label(key: &str, value: &str) -> Result<(), Error> {
    Ok(wit::metadata::check_label(key, value)?)
}

/// Makes any text a valid label value, which may be empty. Different texts can give the same one.
///
/// ```
/// assert_eq!(paddock_sdk::to_label_value("Build (linux, x86_64)"), "Build-linux-x86_64");
/// ```
pub fn to_label_value(text: &str) -> String {
    words(text, |c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The runs of allowed characters, joined by `-`, within 63 bytes and alphanumeric at each end.
pub(crate) fn words(text: &str, allowed: fn(char) -> bool) -> String {
    let is_punctuation = |c: char| !c.is_ascii_alphanumeric();
    let words = text.trim_start_matches(is_punctuation).split(|c| !allowed(c));
    let mut joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    joined.truncate(63);
    joined.trim_end_matches(is_punctuation).into()
}
