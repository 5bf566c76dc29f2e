use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use paddock_policy::*;
use sha2::{Digest, Sha256};

use crate::guests::PUPPET;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Every file at or under a path of the repository.
fn files(path: &str) -> Vec<String> {
    let Ok(entries) = fs::read_dir(root().join(path)) else { return vec![path.into()] };
    entries.flat_map(|entry| files(&format!("{path}/{}", entry.unwrap().file_name().display()))).collect()
}

fn is_source(path: &str) -> bool {
    [".wit", ".rs", "/Cargo.toml"].iter().any(|end| path.ends_with(end))
}

fn component(name: &str) -> Vec<u8> {
    fs::read(root().join(format!("host/policy/builtin/{name}.wasm"))).unwrap()
}

#[test]
fn the_committed_components_were_built_from_these_sources() {
    let shared = [
        "wit",
        "guest-sdk/Cargo.toml",
        "guest-sdk/src",
        "guest-sdk/macros",
        "host/policy/tests/puppet",
        "host/policy/builtin",
    ];
    let own = BUILTINS.map(|name| [format!("policies/{name}/Cargo.toml"), format!("policies/{name}/src")]);
    let paths = shared.into_iter().chain(own.iter().flatten().map(String::as_str)).flat_map(files);
    let actual: BTreeSet<String> = paths
        .filter(|path| is_source(path) || path.ends_with(".wasm"))
        .map(|path| format!("{}  {path}", hex::encode(Sha256::digest(fs::read(root().join(&path)).unwrap()))))
        .collect();
    let recorded: BTreeSet<String> = include_str!("../../builtin/SHA256SUMS").lines().map(Into::into).collect();
    let stale: BTreeSet<&str> = actual.symmetric_difference(&recorded).map(|line| &line[66..]).collect();
    assert!(stale.is_empty(), "run `make policies`; these changed since it last ran: {stale:?}");
}

#[test]
fn each_builtin_fits_a_client_side_apply_and_exports_only_its_own_hooks() {
    use Hook::*;
    let hooks: [&[Hook]; 4] =
        [&Hook::ALL, &[Labels, Rollout, Deletion], &[Labels, Rollout, Deletion], &[Rollout, Scaling]];
    for (name, hooks) in BUILTINS.into_iter().zip(hooks) {
        let module = Module::builtin(name).unwrap();
        let info = module.info();
        assert!(info.size < 150 * 1024, "{name} has {} bytes", info.size);
        assert_eq!(info.hooks, hooks, "{name}");
        assert_eq!(info.builtin, Some(name));
        assert_eq!(info.wit_version, WIT_VERSION);
        assert_eq!(info.digest, hex::encode(Sha256::digest(component(name))));
    }
}

#[test]
fn no_component_holds_a_path_of_the_machine_that_built_it() {
    for bytes in BUILTINS.map(component).iter().map(Vec::as_slice).chain([PUPPET]) {
        let text = String::from_utf8_lossy(bytes);
        for trace in ["/home/", "/Users/", "/root/", "/registry/src/", "/toolchains/"] {
            assert!(!text.contains(trace), "{trace}");
        }
    }
}

#[test]
fn the_embedded_sdk_is_whole_and_needs_no_workspace() {
    let on_disk: BTreeSet<String> =
        ["wit", "guest-sdk"].into_iter().flat_map(files).filter(|path| is_source(path)).collect();
    assert_eq!(sdk_files().map(|(path, _)| path.to_owned()).collect::<BTreeSet<_>>(), on_disk);
    for (path, manifest) in sdk_files().filter(|(path, _)| path.ends_with("Cargo.toml")) {
        assert!(!manifest.contains("workspace = true"), "{path}");
    }
}
