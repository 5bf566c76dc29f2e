//! The flags of a controller's pod, and the files that it has from ConfigMaps.
//!
//! A path here is the pod's, and comes from the cluster. None is ever opened on this machine.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use paddock_api::{
    Kind, ObjectName,
    installation::{self, words},
};
use paddock_policy::{Chain, LoadError, Options, limits, yaml};
use serde_json::Value;

use super::objects::Objects;

#[derive(Clone)]
pub(super) enum Unreadable {
    /// The controller would fail on it too.
    Broken(String),
    /// Only the controller can see it.
    Unknown(String),
}

impl From<LoadError> for Unreadable {
    fn from(error: LoadError) -> Self {
        Self::Broken(error.message)
    }
}

pub(super) struct Mounts<'a> {
    objects: &'a Objects,
    namespace: &'a str,
    pod: &'a Value,
    container: &'a Value,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl<'a> Mounts<'a> {
    pub(super) fn new(objects: &'a Objects, namespace: &'a str, pod: &'a Value) -> Self {
        let container = items(&pod["containers"]).find(|container| words(container).contains(&"run"));
        Self { objects, namespace, pod, container: container.unwrap_or(&Value::Null) }
    }

    /// Each of its values, split at commas.
    pub(super) fn flag(&self, name: &str) -> Vec<String> {
        installation::values(&words(self.container), name)
    }

    pub(super) async fn read(&self, path: &Path) -> Result<Vec<u8>, Unreadable> {
        let shown = path.display();
        let (name, key) = self.source(&without_dots(path)).ok_or_else(|| {
            Unreadable::Unknown(format!(
                "The controller's {shown} is not from a ConfigMap. Give a copy with the same flag"
            ))
        })?;
        let object = ObjectName::new(Kind::ConfigMap, name);
        let found = self.objects.get(self.namespace, &object).await.map_err(Unreadable::Unknown)?.unwrap_or_default();
        let binary = || BASE64_STANDARD.decode(found["binaryData"][&key].as_str()?).ok();
        found["data"][&key].as_str().map(Vec::from).or_else(binary).ok_or_else(|| {
            Unreadable::Broken(format!("{shown} is missing. Create {object} in {} with the key {key}", self.namespace))
        })
    }

    /// The ConfigMap and key behind a path.
    fn source(&self, path: &Path) -> Option<(&str, String)> {
        let within = items(&self.container["volumeMounts"])
            .filter_map(|mount| Some((mount, path.strip_prefix(mount["mountPath"].as_str()?).ok()?)));
        let (mount, rest) = within.min_by_key(|(_, rest)| rest.components().count())?;
        let file = Path::new(mount["subPath"].as_str().unwrap_or_default()).iter().chain(rest).collect::<PathBuf>();
        let source = &items(&self.pod["volumes"]).find(|volume| volume["name"] == mount["name"])?["configMap"];
        let renamed = items(&source["items"]).find(|item| item["path"].as_str().map(Path::new) == Some(&file));
        let key = renamed.map_or(file.to_str(), |item| item["key"].as_str())?;
        Some((source["name"].as_str()?, key.to_owned()))
    }

    /// Loads copies of the config and its modules, under names of our own.
    pub(super) async fn chain(&self) -> Result<Chain, Unreadable> {
        let options = Options { denied_label_prefixes: self.flag("exclude-label-propagation-prefix") };
        let Some(path) = self.flag("policy-config").pop() else { return Ok(Chain::new(Vec::new(), &options)?) };
        let config = yaml::parse::<Value>(&path, &self.read(Path::new(&path)).await?);
        let config = config.map_err(|error| Unreadable::Broken(error.to_string()))?;
        let mut config = config.unwrap_or_else(|| Value::Object(serde_json::Map::new()));

        let no_room = |error| Unreadable::Unknown(format!("Cannot write a temporary file: {error}"));
        let folder = tempfile::tempdir().map_err(no_room)?;
        let entries = config.get_mut("policies").and_then(Value::as_array_mut).into_iter().flatten();
        let modules = entries.filter_map(|entry| entry.get_mut("module").filter(|module| !module.is_null()));
        for (position, module) in modules.enumerate() {
            let copy = format!("{position}.wasm");
            // The loader refuses a longer chain, but reads its files first.
            if position < limits::POLICIES {
                let original = Path::new(&path).with_file_name(module.as_str().unwrap_or_default());
                fs::write(folder.path().join(&copy), self.read(&original).await?).map_err(no_room)?;
            }
            *module = copy.into();
        }
        let copy = folder.path().join("policies.json");
        fs::write(&copy, config.to_string()).map_err(no_room)?;
        let copy_name = copy.display().to_string();
        Chain::load(&copy, &options).map_err(|error| {
            // A position in the copy means nothing in the original.
            let cause = error.message.strip_prefix(&copy_name).and_then(|rest| rest.split_once(": "));
            Unreadable::Broken(format!("{path}: {}", cause.map_or(error.message.as_str(), |(_, cause)| cause)))
        })
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}
