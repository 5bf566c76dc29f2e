//! What a command can load as a chain.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use paddock_api::names;
use paddock_policy::{BUILTINS, Chain, FailureKind, LoadError, Module, Options, Policy};
use serde_json::Value;

use crate::build::build;

pub(crate) const MANIFEST: &str = "Cargo.toml";
pub(crate) const COMPONENT: &str = "policy.wasm";
pub(crate) const CONFIG: &str = "policies.yaml";

#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct Building {
    /// Use a project's policy.wasm as it is
    #[arg(long)]
    no_build: bool,
}

impl Building {
    /// The component of a project, built first if it has sources.
    pub(crate) fn component(self, project: &Path) -> Result<PathBuf> {
        if !self.no_build && project.join(MANIFEST).exists() {
            build(project)?;
        }
        Ok(project.join(COMPONENT))
    }
}

/// A config file, a single module, or a project's config with the module that it is about.
pub(crate) enum Target {
    Config { file: PathBuf, own: Option<Module> },
    Module { name: String, module: Module },
}

impl Target {
    /// A path wins over a bundled policy of the same name.
    pub(crate) fn open(path: &Path, building: Building) -> Result<Self> {
        if path.is_dir() {
            return Self::project(path, None, building);
        }
        if !path.exists() {
            let Some(name) = BUILTINS.into_iter().find(|name| path == Path::new(name)) else {
                bail!(
                    "{} does not exist; name a project, a component, a config file, or one of {}",
                    path.display(),
                    BUILTINS.join(", ")
                );
            };
            return Ok(Self::Module { name: name.into(), module: Module::builtin(name)? });
        }
        if is_wasm(path) {
            Self::module(name_of(path), path)
        } else {
            Ok(Self::Config { file: path.into(), own: None })
        }
    }

    /// `config` takes the place of the project's own.
    pub(crate) fn project(dir: &Path, config: Option<&Path>, building: Building) -> Result<Self> {
        let component = building.component(dir)?;
        let config = config.map(Path::to_owned).or_else(|| Some(dir.join(CONFIG)).filter(|file| file.exists()));
        match (config, component.exists()) {
            (Some(file), true) => Ok(Self::Config { file, own: Some(Module::from_file(&component)?) }),
            (Some(file), false) => Ok(Self::Config { file, own: None }),
            (None, true) => Self::module(name_of(dir), &component),
            (None, false) => bail!(
                "{} has neither {COMPONENT} nor {CONFIG}; build it, or name a project that `paddock policy new` made",
                dir.display()
            ),
        }
    }

    fn module(name: String, component: &Path) -> Result<Self> {
        let module = Module::from_file(component)?;
        Ok(Self::Module { name: module.info().builtin.map_or(name, str::to_owned), module })
    }

    /// The chain as the controller would load it.
    pub(crate) fn chain(&self, options: &Options) -> Result<Chain> {
        match self {
            Self::Config { file, .. } => Ok(Chain::load(file, options)?),
            Self::Module { name, module } => {
                let policy = Policy::new(name, module.clone(), Value::Null).map_err(|error| match error.kind {
                    FailureKind::Settings => anyhow!("policy {name} needs settings; give them in a {CONFIG}: {error}"),
                    _ => error.into(),
                })?;
                Ok(Chain::new(vec![policy], options)?)
            }
        }
    }

    /// The chain for trying a policy out.
    pub(crate) fn trial(&self, settings: Option<&Value>) -> Result<Trial> {
        let options = Options::default();
        let chain = match (self, settings) {
            (Self::Module { name, module }, Some(settings)) => {
                Chain::new(vec![Policy::new(name, module.clone(), settings.clone())?], &options)?
            }
            _ => self.chain(&options)?,
        };
        let mut policies = chain.policies().to_vec();
        let mut subject = policies.len() - 1;
        if let Self::Config { file, own: Some(own) } = self {
            let listed = policies.iter().position(|policy| policy.module().info().digest == own.info().digest);
            subject = listed.with_context(|| {
                format!("{} does not list this project's policy; add one with `module: {COMPONENT}`", file.display())
            })?;
            // With its `match`, in shadow mode or under `Ignore`, a wrong policy could pass.
            let policy = &policies[subject];
            policies[subject] = Policy::new(policy.name(), own.clone(), policy.settings().clone())?;
        }
        let trial = Trial { chain: Chain::new(policies, &options)?, subject };
        Ok(match settings {
            Some(settings) => trial.with_settings(settings)?,
            None => trial,
        })
    }
}

/// A chain, and the policy in it that is being tried: the project's own, or else the last.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) chain: Chain,
    subject: usize,
}

impl Trial {
    pub(crate) fn with_settings(&self, settings: &Value) -> Result<Self, LoadError> {
        let mut policies = self.chain.policies().to_vec();
        let old = &policies[self.subject];
        policies[self.subject] = Policy::new(old.name(), old.module().clone(), settings.clone())?
            .with_match(old.matcher().clone())
            .with_mode(old.mode())
            .with_failure_policy(old.failure_policy());
        Ok(Self { chain: Chain::new(policies, &Options::default())?, subject: self.subject })
    }

    /// The policies after `default`, or that one if it is alone.
    pub(crate) fn policies(&self) -> &[Policy] {
        match self.chain.policies() {
            [_, rest @ ..] if !rest.is_empty() => rest,
            alone => alone,
        }
    }
}

fn is_wasm(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    (read && magic == *b"\0asm") || path.extension().is_some_and(|extension| extension == "wasm")
}

/// A name after a project's folder or a component's file that suits a policy, a crate and a ConfigMap.
pub(crate) fn name_of(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let text = match path.parent() {
        Some(project) if path.ends_with(COMPONENT) => project.file_name(),
        _ if path.is_dir() => path.file_name(),
        _ => path.file_stem(),
    };
    let text = text.unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("-");
    if name.is_empty() {
        "site".into()
    } else if name == "default" || name.starts_with(|c: char| c.is_ascii_digit()) {
        names::object_name(&format!("site-{name}"))
    } else {
        names::object_name(&name)
    }
}
