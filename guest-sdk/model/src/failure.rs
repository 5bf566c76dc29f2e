use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Hook;

/// Why a policy gave no decision. All text is bounded and free of control characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// The policy's name in the chain; empty when no policy was asked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub policy: String,
    pub hook: Hook,
    pub kind: FailureKind,
    /// The limit that was crossed, such as `16 MiB of memory`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    /// The cause and the remedy.
    pub message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { policy, hook, message, .. } = self;
        if policy.is_empty() {
            write!(f, "the {hook} hook cannot be asked: {message}")
        } else {
            write!(f, "policy {policy} failed in the {hook} hook: {message}")
        }
    }
}

impl std::error::Error for Failure {}

/// The category of a failure or of a refusal to load. The names are stable, for metric labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The call ran out of fuel, as an endless loop does.
    Fuel,
    /// The call asked for more memory than it may have.
    Memory,
    /// The call overflowed its stack.
    Stack,
    /// The call asked the host too often, or for too much.
    HostCalls,
    /// The decision or its reason is too large.
    ResultSize,
    /// The call logged too much.
    LogSize,
    /// The policy panicked.
    Panic,
    /// The policy trapped without a message.
    Trap,
    /// The policy returned an error.
    Error,
    /// A label or annotation is not valid in Kubernetes.
    InvalidLabel,
    /// A label or annotation key is Paddock's own.
    ReservedKey,
    /// A name is not a DNS-1123 subdomain.
    InvalidName,
    /// The deletion steps were ordered into a cycle.
    Deadlock,
    /// Some other part of the decision is unusable, or it has no reason.
    InvalidDecision,
    /// The input contradicts itself; no policy was asked.
    InvalidInput,
    /// No chain has been loaded since the controller started.
    NoChain,
    /// At load: the config file is missing or wrong.
    Config,
    /// At load: a policy refused its settings.
    Settings,
    /// At load: a module's file cannot be read.
    ModuleMissing,
    /// At load: a module is not the one that `sha256` pins.
    DigestMismatch,
    /// At load: the file is junk, damaged, or a core module.
    NotAComponent,
    /// At load: the component imports something that policies do not get.
    ForbiddenImport,
    /// At load: the component is for a version of the contract that this host does not know.
    WitVersion,
    /// At load: the component exports no hook, or one of the wrong type.
    Contract,
    /// At load: the module is too large.
    ModuleSize,
    /// At load: the module takes, or would take, too long to compile.
    CompileTime,
    /// The engine itself cannot run on this machine.
    Engine,
}

impl FailureKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fuel => "fuel",
            Self::Memory => "memory",
            Self::Stack => "stack",
            Self::HostCalls => "host-calls",
            Self::ResultSize => "result-size",
            Self::LogSize => "log-size",
            Self::Panic => "panic",
            Self::Trap => "trap",
            Self::Error => "error",
            Self::InvalidLabel => "invalid-label",
            Self::ReservedKey => "reserved-key",
            Self::InvalidName => "invalid-name",
            Self::Deadlock => "deadlock",
            Self::InvalidDecision => "invalid-decision",
            Self::InvalidInput => "invalid-input",
            Self::NoChain => "no-chain",
            Self::Config => "config",
            Self::Settings => "settings",
            Self::ModuleMissing => "module-missing",
            Self::DigestMismatch => "digest-mismatch",
            Self::NotAComponent => "not-a-component",
            Self::ForbiddenImport => "forbidden-import",
            Self::WitVersion => "wit-version",
            Self::Contract => "contract",
            Self::ModuleSize => "module-size",
            Self::CompileTime => "compile-time",
            Self::Engine => "engine",
        }
    }
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
