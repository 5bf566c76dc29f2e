use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::printable::quoted;
use crate::{FailureKind, FailurePolicy, LoadError, Mode, Module, ScaleSet, Selector, builtin, limits, syntax};

/// A module with settings that it has accepted: one link of a [`Chain`](crate::Chain).
#[derive(Clone, Debug)]
pub struct Policy {
    name: String,
    module: Module,
    settings: Value,
    /// `settings` as the guest gets them.
    json: String,
    matcher: Match,
    mode: Mode,
    failure_policy: FailurePolicy,
}

/// Which scale sets a policy is asked about. By default, all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    /// Empty means every namespace.
    pub namespaces: Vec<String>,
    /// Selects on the scale set's labels.
    pub labels: Selector,
}

impl Match {
    pub fn matches(&self, set: &ScaleSet) -> bool {
        (self.namespaces.is_empty() || self.namespaces.contains(&set.namespace)) && self.labels.matches(&set.labels)
    }
}

impl Policy {
    /// Has the module validate `settings`, a map or null. The policy matches every scale set, is
    /// enforced, and fails its chain.
    pub fn new(name: &str, module: Module, settings: Value) -> Result<Self, LoadError> {
        if name.is_empty() || !syntax::is_label_value(name) {
            let rule = syntax::VALUE_RULE;
            return Err(LoadError::config(format!("{} cannot name a policy; use {rule}", quoted(name))));
        }
        let refuse = |cause: &str| LoadError::new(FailureKind::Settings, cause);
        let mut settings = match settings {
            Value::Null => Value::Object(Map::new()),
            Value::Object(_) => settings,
            _ => return Err(refuse("`settings` must be a map of keys and values")),
        };
        // Digests must not depend on the order in which keys were written.
        settings.sort_all_objects();
        let json = settings.to_string();
        if json.len() > limits::SETTINGS_BYTES {
            let limit = limits::size(limits::SETTINGS_BYTES);
            return Err(refuse(&format!("`settings` is over the limit of {limit}; shorten it")));
        }
        module.program().validate(&json)?;
        Ok(Self {
            name: name.into(),
            module,
            settings,
            json,
            matcher: Match::default(),
            mode: Mode::default(),
            failure_policy: FailurePolicy::default(),
        })
    }

    /// A bundled policy under its own name.
    pub fn builtin(name: &str, settings: Value) -> Result<Self, LoadError> {
        Self::new(name, Module::builtin(name)?, settings)
    }

    #[must_use]
    pub fn with_match(self, matcher: Match) -> Self {
        Self { matcher, ..self }
    }

    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    #[must_use]
    pub fn with_failure_policy(self, failure_policy: FailurePolicy) -> Self {
        Self { failure_policy, ..self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn settings(&self) -> &Value {
        &self.settings
    }

    pub fn matcher(&self) -> &Match {
        &self.matcher
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn failure_policy(&self) -> FailurePolicy {
        self.failure_policy
    }

    pub(crate) fn settings_json(&self) -> &str {
        &self.json
    }

    pub(crate) fn is_default(&self) -> bool {
        self.module.info().builtin == Some(builtin::DEFAULT)
    }

    /// Everything that bears on the policy's decisions and records.
    pub(crate) fn identity(&self) -> Value {
        let Self { name, module, settings, json: _, matcher, mode, failure_policy } = self;
        let labels = matcher.labels.to_string();
        json!([name, module.info().digest, settings, matcher.namespaces, labels, mode, failure_policy])
    }
}
