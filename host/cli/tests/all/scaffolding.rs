//! `paddock policy new`, and `build` as far as it gets without the wasm target.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::desk::{Desk, Ran};

#[test]
fn a_folder_with_files_is_left_alone() {
    let desk = Desk::new();
    desk.write("site/README.md", "mine").policy(&["new", "site"]).gives(2, &["site is not empty"]);
    assert_eq!(fs::read_to_string(desk.path("site/README.md")).unwrap(), "mine");
}

#[test]
fn any_folders_name_gives_a_valid_one() {
    for (folder, name) in [("Cost Centre_v2", "cost-centre-v2"), ("2027", "site-2027"), ("default", "site-default")] {
        let desk = Desk::new();
        desk.policy(&["new", folder]).gives(0, &[&format!("the policy {name} in")]);
        let manifest = fs::read_to_string(desk.path(folder).join("Cargo.toml")).unwrap();
        assert!(manifest.contains(&format!("name = \"{name}-policy\"")), "{manifest}");
    }
}

#[test]
fn a_missing_target_gets_the_command_that_installs_it() {
    let desk = Desk::new();
    desk.policy(&["new", "site"]).gives(0, &[]);
    // A toolchain without the target names a folder for it all the same.
    desk.write("bin/rustc", "#!/bin/sh\necho \"$PWD/lib/rustlib/wasm32-unknown-unknown/lib\"\n");
    fs::set_permissions(desk.path("bin/rustc"), Permissions::from_mode(0o755)).unwrap();
    let build = |path| {
        let mut paddock = desk.command(env!("CARGO_BIN_EXE_paddock"));
        Ran::of(paddock.args(["policy", "build", "site"]).env("PATH", path).env_remove("PADDOCK_GUEST_TOOLCHAIN"))
    };
    build(desk.path("bin")).gives(2, &["run: rustup target add wasm32-unknown-unknown"]);
    build(desk.path("site")).gives(2, &["cannot run rustc; install Rust"]);
}
