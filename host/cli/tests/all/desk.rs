//! A folder outside the repository to run commands in.

#![allow(clippy::unwrap_used, reason = "test support fails by panicking")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub(crate) struct Desk(tempfile::TempDir);

pub(crate) struct Ran {
    pub(crate) out: String,
    pub(crate) err: String,
    code: Option<i32>,
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("KUBECONFIG", self.path("no-kubeconfig"));
        command.env("CARGO_TARGET_DIR", PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("policies"));
        // Building this workspace has fetched every crate that a policy needs.
        command.env("CARGO_NET_OFFLINE", "true");
        command
    }

    /// `paddock policy ARGUMENTS`.
    pub(crate) fn policy(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(env!("CARGO_BIN_EXE_paddock")).arg("policy").args(arguments))
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Checks the exit code, and that each phrase is on one of the two streams.
    #[track_caller]
    pub(crate) fn gives(self, code: i32, phrases: &[&str]) -> Self {
        let all = format!("{}{}", self.out, self.err);
        assert_eq!(self.code, Some(code), "{all}");
        for phrase in phrases {
            assert!(all.contains(phrase), "`{phrase}` is not in:\n{all}");
        }
        self
    }
}
