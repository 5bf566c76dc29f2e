//! A config file and the modules that it names, read into memory together.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::{Config, Entry};
use crate::module::digest;
use crate::wire::Source;
use crate::{Chain, FailureKind, LoadError, Module, Options, Policy, limits, yaml};

/// What was on disk at one reading, however wrong.
pub(crate) struct Files {
    path: PathBuf,
    config: Result<Config, LoadError>,
    /// The content of each entry's module, empty for a builtin.
    modules: Vec<Result<Vec<u8>, LoadError>>,
    /// Changes whenever any file's content does, and when one appears or goes.
    pub(crate) digest: String,
}

impl Files {
    /// Opens each file by its path, so the `..data` link of a mounted ConfigMap is followed anew.
    pub(crate) fn read(path: &Path) -> Self {
        let bytes = read_bounded(path, limits::YAML_BYTES).map_err(|error| {
            LoadError::config(format!("{} cannot be read: {error}; check the path and its mount", path.display()))
        });
        let config = bytes.as_ref().map_err(Clone::clone).and_then(|bytes| parse(path, bytes));
        let directory = path.parent().unwrap_or(path);
        let entries = config.iter().flat_map(Config::entries);
        let modules: Vec<_> = entries
            .map(|entry| match entry.value.source()? {
                Source::Builtin(_) => Ok(Vec::new()),
                Source::Module(module) => read_module(&directory.join(module)),
            })
            .collect();
        let digests = [&bytes].into_iter().chain(&modules).map(|file| match file {
            Ok(bytes) => digest(bytes),
            Err(error) => digest(error.message.as_bytes()),
        });
        let digest = digest(digests.collect::<String>().as_bytes());
        Self { path: path.into(), config, modules, digest }
    }

    /// Reads until two readings agree, since a swap of `..data` can fall between two files.
    pub(crate) fn read_settled(path: &Path) -> Self {
        let mut files = Self::read(path);
        for _ in 0..10 {
            let previous = std::mem::replace(&mut files, Self::read(path));
            if previous.digest == files.digest {
                break;
            }
        }
        files
    }

    /// Checks the chain whole, waiting up to `patience` for each module to compile.
    pub(crate) fn chain(&self, options: &Options, patience: Duration) -> Result<Chain, LoadError> {
        let config = self.config.as_ref().map_err(Clone::clone)?;
        let mut policies = Vec::new();
        for (entry, bytes) in config.entries().iter().zip(&self.modules) {
            let place = format!("{}:{}", self.path.display(), entry.referenced.line());
            let name = entry.value.name().map_err(|error| error.at(&place))?;
            let policy = load(&entry.value, bytes, patience)
                .and_then(|policy| Chain::check_place(&policy, &policies).map(|()| policy))
                .map_err(|error| error.at(format_args!("{place}: policy {name}")))?;
            policies.push(policy);
        }
        Chain::new(policies, options).map_err(|error| error.at(self.path.display()))
    }
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Config, LoadError> {
    let config: Config = yaml::parse(&path.display().to_string(), bytes)
        .map_err(|error| LoadError::config(error.to_string()))?
        .unwrap_or_default();
    Chain::check_length(config.entries().len()).map_err(|error| error.at(path.display()))?;
    Ok(config)
}

fn load(entry: &Entry, bytes: &Result<Vec<u8>, LoadError>, patience: Duration) -> Result<Policy, LoadError> {
    let module = if let Source::Builtin(name) = entry.source()? {
        let module = Module::builtin(&name)?;
        entry.check_pin(&module.info().digest)?;
        module
    } else {
        // The pin comes first, so that a module nobody approved is not even compiled.
        let bytes = bytes.as_ref().map_err(Clone::clone)?;
        entry.check_pin(&digest(bytes))?;
        Module::load_within(bytes, patience)?
    };
    entry.policy(module)
}

pub(crate) fn read_module(path: &Path) -> Result<Vec<u8>, LoadError> {
    read_bounded(path, limits::MODULE_BYTES).map_err(|error| {
        let message = format!("{} cannot be read: {error}; check the path and its mount", path.display());
        LoadError::new(FailureKind::ModuleMissing, message)
    })
}

/// Reads at most one byte past `limit`, which lets the caller tell that the file is too large.
pub(crate) fn read_bounded(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    // Opening a pipe would block for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
