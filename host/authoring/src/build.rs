//! `paddock policy build`: cargo makes a core module, and the engine makes that a component.

use std::env;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use paddock_policy::{Module, componentize};
use serde::Deserialize;
use serde_json::json;

use crate::inspect;
use crate::report::Report;
use crate::scaffold::{SDK, write_sdk};
use crate::target::{COMPONENT, MANIFEST};

const WASM: &str = "wasm32-unknown-unknown";
const INSTALL_RUST: &str = "install Rust with rustup, and put it on PATH";

#[derive(Debug, clap::Args)]
pub struct Build {
    /// The policy's project
    #[arg(default_value = ".")]
    dir: PathBuf,
}

impl Build {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let module = build(&self.dir)?;
        let mut report = Report::default();
        report.line(self.dir.join(COMPONENT).display());
        inspect::describe(module.info(), &mut report);
        report.print()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Leaves the component in the project, unless the engine would refuse it.
pub(crate) fn build(project: &Path) -> Result<Module> {
    let manifest = fs::read_to_string(project.join(MANIFEST)).with_context(|| {
        format!("{} has no readable {MANIFEST}; name a project that `paddock policy new` made", project.display())
    })?;
    if manifest.contains(SDK) && !project.join(SDK).exists() {
        write_sdk(project)?;
    }
    check_wasm_target(project)?;
    let core = compile(project)?;
    let component = componentize(&fs::read(&core).with_context(|| format!("cannot read {}", core.display()))?)?;
    let module = Module::load(&component)?;
    let path = project.join(COMPONENT);
    replace(project, &path, &component).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(module)
}

/// A controller or another test may be reading the file, so it never holds half a component.
fn replace(project: &Path, path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let mut file = tempfile::Builder::new().make_in(project, |path| fs::File::create_new(path))?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// Runs in the project, so that its `rust-toolchain.toml` and cargo configuration count.
fn tool(name: &str, project: &Path) -> Result<Command> {
    let mut command = Command::new(name);
    command.current_dir(project).stdin(Stdio::null()).stderr(Stdio::inherit());
    if let Some(folder) = env::var_os("PADDOCK_GUEST_TOOLCHAIN").filter(|folder| !folder.is_empty()) {
        let rest = env::var_os("PATH").unwrap_or_default();
        let folders = [std::path::absolute(folder)?].into_iter().chain(env::split_paths(&rest));
        command.env("PATH", env::join_paths(folders)?);
    }
    Ok(command)
}

fn check_wasm_target(project: &Path) -> Result<()> {
    let output = tool("rustc", project)?.args(["--print", "target-libdir", "--target", WASM]).output();
    let output = output.with_context(|| format!("cannot run rustc; {INSTALL_RUST}"))?;
    ensure!(output.status.success(), "rustc does not work here; see its message above");
    let installed = Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir();
    ensure!(installed, "Rust's {WASM} target is missing; run: rustup target add {WASM}");
    Ok(())
}

/// What cargo says of a file that it built.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

fn compile(project: &Path) -> Result<PathBuf> {
    let mut cargo = tool("cargo", project)?;
    cargo.args(["build", "--lib", "--target", WASM, "--message-format=json-render-diagnostics"]);
    cargo.args(["--profile", "policy", "--config", r#"profile.policy.inherits="release""#]);
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    if let Some(home) = home {
        // Panic messages hold source paths, which would make the digest depend on who built it.
        let flags = json!([format!("--remap-path-prefix={}=cargo", home.display())]);
        cargo.arg("--config").arg(format!("target.{WASM}.rustflags={flags}"));
    }
    let output = cargo.output().with_context(|| format!("cannot run cargo; {INSTALL_RUST}"))?;
    ensure!(output.status.success(), "the policy does not build; see cargo's messages above");

    let manifest = fs::canonicalize(project.join(MANIFEST))?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter(|artifact| fs::canonicalize(&artifact.manifest_path).is_ok_and(|path| path == manifest))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .with_context(|| format!(r#"cargo made no module; put crate-type = ["cdylib"] under [lib] in {MANIFEST}"#))
}
