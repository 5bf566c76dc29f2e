//! A controller in a cluster, ARC's or Paddock's, as the spec of its pod describes it.

use std::{fmt, str::FromStr};

use serde_json::Value;

use crate::names;

/// Selects the Deployments and pods of both controllers' charts.
pub const SELECTOR: &str = "app.kubernetes.io/part-of=gha-rs-controller";

/// A ServiceAccount. Shown and parsed as `NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl FromStr for Account {
    type Err = &'static str;

    /// Also takes the spellings of `kubectl create rolebinding` and `kubectl --as`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        match text.strip_prefix("system:serviceaccount:").unwrap_or(text).split_once(['/', ':']) {
            Some((namespace, name)) if names::is_subdomain(namespace) && names::is_subdomain(name) => {
                Ok(Self { namespace: namespace.into(), name: name.into() })
            }
            _ => Err("write it as NAMESPACE/NAME"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Arc,
    Paddock,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    pub product: Product,
    pub account: Account,
    /// The namespaces that it is told to serve; empty for all.
    pub namespaces: Vec<String>,
    /// ARC's `--watch-single-namespace` adds the controller's own.
    serves_home: bool,
}

impl Installation {
    /// `None` if no container of this pod spec runs either controller.
    pub fn of(namespace: &str, pod_spec: &Value) -> Option<Self> {
        let name = pod_spec["serviceAccountName"].as_str().unwrap_or("default");
        pod_spec["containers"].as_array()?.iter().find_map(|container| {
            let words = words(container);
            // Paddock accepts ARC's flags, so its own mark is looked for first.
            let product = if words.iter().take(2).any(|word| *word == "run") {
                Product::Paddock
            } else if words
                .iter()
                .any(|word| flag(word).is_some_and(|(name, _)| name == "auto-scaling-runner-set-only"))
            {
                Product::Arc
            } else {
                return None;
            };
            let single = values(&words, "watch-single-namespace");
            Some(Self {
                product,
                account: Account { namespace: namespace.into(), name: name.into() },
                serves_home: product == Product::Arc && !single.is_empty(),
                namespaces: [values(&words, "watch-namespace"), single].concat(),
            })
        })
    }

    /// `None` also once the pod has ended. One that is being deleted may still act.
    pub fn of_live_pod(pod: &Value) -> Option<Self> {
        let ended = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        Self::of(pod["metadata"]["namespace"].as_str()?, &pod["spec"]).filter(|_| !ended)
    }

    pub fn serves(&self, namespace: &str) -> bool {
        self.namespaces.is_empty()
            || self.namespaces.iter().any(|served| served == namespace)
            || (self.serves_home && self.account.namespace == namespace)
    }
}

/// A container's command and its arguments.
pub fn words(container: &Value) -> Vec<&str> {
    let lists = [&container["command"], &container["args"]];
    lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect()
}

/// The name and value of `--name=value` or Go's `-name=value`.
fn flag(word: &str) -> Option<(&str, Option<&str>)> {
    let word = word.strip_prefix('-')?.trim_start_matches('-');
    Some(word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))))
}

/// What a command line gives a flag, split at commas.
pub fn values(words: &[&str], wanted: &str) -> Vec<String> {
    let given = words.iter().enumerate().filter_map(|(at, word)| {
        let (_, value) = flag(word).filter(|(name, _)| *name == wanted)?;
        value.or_else(|| words.get(at + 1).copied())
    });
    given.flat_map(|list| list.split(',')).map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_args(args: &[&str]) -> Option<Installation> {
        Installation::of("home", &json!({"containers": [{"name": "proxy"}, {"args": args}]}))
    }

    #[test]
    fn paddock_with_arcs_flags_is_not_arc() {
        let product = |args| with_args(args).map(|found| found.product);
        assert_eq!(product(&["run", "--auto-scaling-runner-set-only"]), Some(Product::Paddock));
        assert_eq!(product(&["-auto-scaling-runner-set-only=true"]), Some(Product::Arc));
        assert_eq!(product(&["--metrics-addr=0"]), None);
    }

    #[test]
    fn a_confined_arc_also_serves_its_own_namespace() {
        let served = |flags: &[&str]| {
            let arc = with_args(&[&["--auto-scaling-runner-set-only"], flags].concat()).unwrap();
            ["a", "b", "home"].map(|namespace| arc.serves(namespace))
        };
        assert_eq!(served(&["--watch-single-namespace="]), [true, true, true]);
        assert_eq!(served(&["--watch-single-namespace=a"]), [true, false, true]);
        assert_eq!(served(&["-watch-namespace", "b"]), [false, true, false]);
    }

    #[test]
    fn an_account_is_read_as_kubectl_spells_it() {
        for text in [" ci/paddock\n", "ci:paddock", "system:serviceaccount:ci:paddock"] {
            assert_eq!(text.parse::<Account>().unwrap().to_string(), "ci/paddock");
        }
        assert!("paddock".parse::<Account>().is_err());
    }
}
