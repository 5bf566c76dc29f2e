//! `paddock policy pack`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_policy::{Module, limits, syntax};

use crate::report::{self, note};
use crate::target::{self, Building, COMPONENT};

const KIB: usize = 1024;
const CONFIG_MAP_BYTES: usize = 1024 * KIB;
/// A client-side apply copies the object into an annotation. Those are limited to 256 KiB, of which
/// base64 wastes a quarter, and the rest of the object needs a little.
const APPLY_BYTES: usize = 191 * KIB;
const COMFORTABLE_BYTES: usize = 150 * KIB;

#[derive(Debug, clap::Args)]
pub struct Pack {
    /// The policy's project, or a component
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The ConfigMap's name [default: the project's]
    #[arg(long, value_parser = object_name)]
    name: Option<String>,
    /// The ConfigMap's namespace, which must be the controller's
    #[arg(short, long, value_parser = namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    building: Building,
}

impl Pack {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let path = if self.dir.is_dir() { self.building.component(&self.dir)? } else { self.dir.clone() };
        let unreadable = || format!("cannot read {}", path.display());
        let file = fs::metadata(&path).with_context(unreadable)?;
        ensure!(file.is_file(), "{} is not a regular file", path.display());
        let size = usize::try_from(file.len())?;
        ensure!(size <= CONFIG_MAP_BYTES, "{}", size_warning(size).unwrap_or_default());
        let component = fs::read(&path).with_context(unreadable)?;
        let module = Module::load(&component).with_context(|| path.display().to_string())?;
        if let Some(warning) = size_warning(size) {
            note(format_args!("warning: {warning}"));
        }

        // Quoted, since kubectl would read a name such as `no` or `1e3` as something else.
        let name = self.name.unwrap_or_else(|| target::name_of(&self.dir));
        let namespace = self.namespace.map(|name| format!("  namespace: \"{name}\"\n")).unwrap_or_default();
        report::print(&format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: \"{name}\"\n{namespace}  annotations:\n    \
             paddock/sha256: \"{}\"\nbinaryData:\n  {COMPONENT}: {}\n",
            module.info().digest,
            BASE64_STANDARD.encode(component)
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// What a component of this size means for its deployment, if anything.
pub(crate) fn size_warning(bytes: usize) -> Option<String> {
    let apply = limits::size(APPLY_BYTES);
    let consequence = if bytes > CONFIG_MAP_BYTES {
        let limit = limits::size(CONFIG_MAP_BYTES);
        format!("over a ConfigMap's limit of {limit}; drop dependencies, or mount it from a volume or an image")
    } else if bytes > APPLY_BYTES {
        format!("over the {apply} that a client-side apply can hold; use `kubectl apply --server-side`")
    } else if bytes > COMFORTABLE_BYTES {
        format!("near the {apply} that a client-side apply can hold; past that, use `kubectl apply --server-side`")
    } else {
        return None;
    };
    Some(format!("the component is {}, {consequence}", limits::size(bytes)))
}

pub(crate) fn object_name(text: &str) -> Result<String, &'static str> {
    syntax::is_subdomain(text).then(|| text.into()).ok_or("use lower-case letters, digits, `-` and `.`")
}

pub(crate) fn namespace(text: &str) -> Result<String, &'static str> {
    syntax::is_dns_label(text).then(|| text.into()).ok_or("use at most 63 lower-case letters, digits and `-`")
}
