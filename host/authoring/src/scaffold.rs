//! `paddock policy new`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::report::Report;
use crate::target::{self, CONFIG, MANIFEST};

/// Where a project keeps its copy of the SDK, which is on no registry.
pub(crate) const SDK: &str = ".paddock/sdk";

const TEMPLATE: [(&str, &str); 7] = [
    (MANIFEST, include_str!("../template/Cargo.toml.in")),
    (CONFIG, include_str!("../template/policies.yaml")),
    (".gitignore", include_str!("../template/gitignore")),
    ("README.md", include_str!("../template/README.md")),
    ("cases/labels.yaml", include_str!("../template/cases/labels.yaml")),
    ("src/lib.rs", include_str!("../template/src/lib.rs")),
    ("tests/policy.rs", include_str!("../template/tests/policy.rs")),
];

#[derive(Debug, clap::Args)]
pub struct New {
    /// The folder to create. The policy is named after it
    dir: PathBuf,
}

impl New {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let dir = &self.dir;
        // A fresh clone of an empty repository is as good as an empty folder.
        let occupied = fs::read_dir(dir).into_iter().flatten().flatten().any(|entry| entry.file_name() != ".git");
        ensure!(!occupied, "{} is not empty; name a new folder", dir.display());
        fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;

        let name = target::name_of(dir);
        for (path, text) in TEMPLATE {
            write(&dir.join(path), &text.replace("{{name}}", &name))?;
        }
        write_sdk(dir)?;

        let mut report = Report::default();
        report.line(format_args!("Created the policy {name} in {}", dir.display()));
        report.line("Edit src/lib.rs and cases/ there, and run `paddock policy test`.");
        report.print()?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(crate) fn write_sdk(project: &Path) -> Result<()> {
    paddock_policy::sdk_files().try_for_each(|(path, text)| write(&project.join(SDK).join(path), text))
}

fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, text)).with_context(|| format!("cannot write {}", path.display()))
}
