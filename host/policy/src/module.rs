use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::sandbox::Program;
use crate::{Hook, LoadError, builtin, compile, files, limits};

/// A component that is known to be a policy, compiled and ready to be called. Cheap to clone.
#[derive(Clone)]
pub struct Module(Arc<(ModuleInfo, Program)>);

/// What can be said of a module without calling a hook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModuleInfo {
    /// The SHA-256 of the file in hex, as `sha256sum` prints it.
    pub digest: String,
    pub size: usize,
    pub wit_version: String,
    pub hooks: Vec<Hook>,
    /// The bundled policy that it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builtin: Option<&'static str>,
}

impl Module {
    /// Checks and compiles a component. Recent ones are remembered by digest.
    pub fn load(component: &[u8]) -> Result<Self, LoadError> {
        Self::load_within(component, limits::COMPILE_TIME)
    }

    /// As [`Module::load`], giving up sooner on the compiler. A later load picks up its work.
    pub fn load_within(component: &[u8], patience: Duration) -> Result<Self, LoadError> {
        compile::compile(component, &digest(component), patience)
    }

    pub fn from_file(path: &Path) -> Result<Self, LoadError> {
        Self::load(&files::read_module(path)?).map_err(|error| error.at(path.display()))
    }

    /// One of the [`BUILTINS`](crate::BUILTINS). These are known to compile, on however slow a
    /// machine, so they get no deadline.
    pub fn builtin(name: &str) -> Result<Self, LoadError> {
        Self::load_within(builtin::component(name)?, Duration::MAX)
    }

    pub fn info(&self) -> &ModuleInfo {
        &self.0.0
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.1
    }

    pub(crate) fn compile(component: &[u8]) -> Result<Self, LoadError> {
        let program = Program::compile(component)?;
        let info = ModuleInfo {
            digest: digest(component),
            size: component.len(),
            wit_version: program.contract.version.clone(),
            hooks: program.contract.hooks.iter().map(|(hook, _)| *hook).collect(),
            builtin: builtin::name_of(component),
        };
        Ok(Self(Arc::new((info, program))))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
