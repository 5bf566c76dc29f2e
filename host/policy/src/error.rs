use std::fmt::Display;

use crate::{FailureKind, printable};

/// Why a module, a policy or a chain was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LoadError {
    pub kind: FailureKind,
    /// The place, the cause and the remedy, on one line.
    pub message: String,
    /// The compiler is still at work, so the same files may load later.
    pub(crate) pending: bool,
}

impl LoadError {
    pub(crate) fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: printable(message.as_ref(), 1500), pending: false }
    }

    pub(crate) fn config(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Config, message)
    }

    /// Says where the error is.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { pending: self.pending, ..Self::new(self.kind, format!("{place}: {}", self.message)) }
    }
}
