//! The config file's schema.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::printable::quoted;
use crate::wire::Source;
use crate::yaml::Spanned;
use crate::{FailureKind, FailurePolicy, LoadError, Match, Mode, Module, Policy, syntax};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    policies: Option<Vec<Spanned<Entry>>>,
}

impl Config {
    pub(crate) fn entries(&self) -> &[Spanned<Entry>] {
        self.policies.as_deref().unwrap_or_default()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Entry {
    name: Option<String>,
    builtin: Option<String>,
    module: Option<PathBuf>,
    sha256: Option<String>,
    settings: Value,
    r#match: Option<Match>,
    mode: Mode,
    failure_policy: FailurePolicy,
}

impl Entry {
    pub(crate) fn name(&self) -> Result<&str, LoadError> {
        let name = self.name.as_deref().or(self.builtin.as_deref());
        name.ok_or_else(|| LoadError::config("this policy has no `name`; give it one"))
    }

    pub(crate) fn source(&self) -> Result<Source, LoadError> {
        match (&self.builtin, &self.module) {
            (Some(name), None) => Ok(Source::Builtin(name.clone())),
            (None, Some(path)) => Ok(Source::Module(path.clone())),
            _ => Err(LoadError::config("give exactly one of `builtin` and `module`")),
        }
    }

    pub(crate) fn check_pin(&self, digest: &str) -> Result<(), LoadError> {
        let Some(pin) = &self.sha256 else { return Ok(()) };
        let pin = pin.trim().to_ascii_lowercase();
        if pin.strip_prefix("sha256:").unwrap_or(&pin) == digest {
            return Ok(());
        }
        let message = format!(
            "the module's SHA-256 is {digest}, but `sha256` pins {}; deploy the pinned module or update the pin",
            quoted(&pin)
        );
        Err(LoadError::new(FailureKind::DigestMismatch, message))
    }

    pub(crate) fn policy(&self, module: Module) -> Result<Policy, LoadError> {
        let matcher = self.r#match.clone().unwrap_or_default();
        if let Some(name) = matcher.namespaces.iter().find(|name| !syntax::is_dns_label(name)) {
            return Err(LoadError::config(format!(
                "{} in `match.namespaces` cannot be a namespace; list each one by its exact name",
                quoted(name)
            )));
        }
        Ok(Policy::new(self.name()?, module, self.settings.clone())?
            .with_match(matcher)
            .with_mode(self.mode)
            .with_failure_policy(self.failure_policy))
    }
}
