use std::fs;
use std::os::unix::fs::symlink;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use paddock_policy::*;
use tempfile::TempDir;

use crate::guests::*;

/// Only ends a test that has already failed.
const HUNG: Duration = Duration::from_secs(300);

/// A directory laid out as the kubelet mounts a ConfigMap, and a watch on it.
struct Mount {
    directory: TempDir,
    live: Live,
    changes: mpsc::Receiver<Arc<Snapshot>>,
}

fn config(name: &str) -> String {
    format!("policies: [{{name: site, module: site.wasm, settings: {{name: {name}}}}}]")
}

/// Writes a new directory, and renames `..data` onto it.
fn swap(mount: &TempDir, config: &str, module: Option<&[u8]>) {
    let version = tempfile::tempdir_in(mount).unwrap().keep();
    fs::write(version.join("policies.yaml"), config).unwrap();
    module.iter().for_each(|module| fs::write(version.join("site.wasm"), module).unwrap());
    let (link, data) = (mount.path().join("..data_tmp"), mount.path().join("..data"));
    let old = fs::read_link(&data);
    symlink(version, &link).unwrap();
    fs::rename(link, data).unwrap();
    old.iter().for_each(|old| fs::remove_dir_all(old).unwrap());
}

impl Mount {
    fn start(config: &str, module: Option<&[u8]>) -> Self {
        load(PUPPET).unwrap();
        let directory = tempfile::tempdir().unwrap();
        swap(&directory, config, module);
        for file in ["policies.yaml", "site.wasm"] {
            symlink(format!("..data/{file}"), directory.path().join(file)).unwrap();
        }
        let (sender, changes) = mpsc::channel();
        let on_change = move |snapshot: &Arc<Snapshot>| drop(sender.send(snapshot.clone()));
        let live = Live::start(Some(directory.path().join("policies.yaml")), Options::default(), on_change).unwrap();
        Self { directory, live, changes }
    }

    fn swap(&self, config: &str, module: Option<&[u8]>) -> Arc<Snapshot> {
        swap(&self.directory, config, module);
        self.next()
    }

    fn next(&self) -> Arc<Snapshot> {
        let snapshot = self.changes.recv_timeout(HUNG).unwrap();
        assert!(Arc::ptr_eq(&snapshot, &self.live.current()));
        snapshot
    }
}

fn name(snapshot: &Snapshot) -> String {
    let Ok(Decision::Naming(decided)) = snapshot.decide(&Input::Naming(NamingInput::default())).outcome.result else {
        panic!("no name was decided")
    };
    decided.name
}

#[test]
fn without_a_config_there_is_default_alone() {
    let snapshot = Live::start(None, Options::default(), |_| {}).unwrap().current();
    assert_eq!((name(&snapshot).as_str(), &snapshot.refusal), ("example-listener", &None));
}

#[test]
fn a_configmap_swap_is_followed_and_an_old_snapshot_stays_as_it_was() {
    let mount = Mount::start(&config("one"), Some(PUPPET));
    let old = mount.live.current();
    let new = mount.swap(&config("two"), Some(PUPPET));
    assert_eq!([name(&old), name(&new)], ["one", "two"]);
    assert_ne!(old.digest(), new.digest());
}

#[test]
fn a_module_that_is_rewritten_in_place_is_reloaded() {
    let mount = Mount::start("policies: [{name: site, module: site.wasm}]", Some(PUPPET));
    let trapping = Handmade { body: "unreachable", ..Default::default() }.build();
    fs::write(mount.directory.path().join("site.wasm"), trapping).unwrap();
    let loaded = std::iter::repeat_with(|| mount.next()).find(|snapshot| snapshot.refusal.is_none()).unwrap();
    assert_eq!(
        loaded.decide(&Input::Naming(NamingInput::default())).outcome.result.unwrap_err().kind,
        FailureKind::Trap
    );
}

#[test]
fn a_broken_update_leaves_the_last_good_chain_in_force_until_it_is_undone() {
    let mount = Mount::start(&config("one"), Some(PUPPET));
    let good = mount.live.current();
    let mut refused = Vec::new();
    for (config, module, kind) in [
        (config("two"), &b"junk"[..], FailureKind::NotAComponent),
        (config("two"), b"other junk", FailureKind::NotAComponent),
        (config("[two]"), PUPPET, FailureKind::Settings),
        ("policies: [".into(), PUPPET, FailureKind::Config),
    ] {
        let snapshot = mount.swap(&config, Some(module));
        let refusal = snapshot.refusal.clone().unwrap();
        assert_eq!((name(&snapshot).as_str(), snapshot.digest(), refusal.kind), ("one", good.digest(), kind));
        assert!(!refused.contains(&refusal.digest));
        refused.push(refusal.digest);
    }
    let restored = mount.swap(&config("one"), Some(PUPPET));
    assert_eq!((restored.digest(), &restored.refusal), (good.digest(), &None));
}

#[test]
fn a_start_without_the_module_fails_every_hook_and_heals_when_it_appears() {
    let mount = Mount::start(&config("one"), None);
    let broken = mount.live.current();
    assert_eq!((broken.digest(), broken.refusal.as_ref().unwrap().kind), (None, FailureKind::ModuleMissing));
    let failures = default_inputs().map(|input| broken.decide(&input).outcome.result.unwrap_err());
    assert_eq!(
        failures.map(|failure| (failure.hook, failure.kind)).collect::<Vec<_>>(),
        Hook::ALL.map(|hook| (hook, FailureKind::NoChain))
    );
    assert_eq!(name(&mount.swap(&config("one"), Some(PUPPET))), "one");
}

#[test]
fn a_config_that_vanishes_is_a_refusal_not_an_empty_chain() {
    let mount = Mount::start(&config("one"), Some(PUPPET));
    fs::remove_file(mount.directory.path().join("policies.yaml")).unwrap();
    let snapshot = mount.next();
    assert_eq!(name(&snapshot), "one");
    assert_says(&snapshot.refusal.as_ref().unwrap().message, &["policies.yaml cannot be read"]);
}

#[test]
fn dropping_the_handle_ends_the_watch() {
    let Mount { live, changes, directory: _directory } = Mount::start("", None);
    drop(live);
    assert_eq!(changes.recv_timeout(HUNG).unwrap_err(), mpsc::RecvTimeoutError::Disconnected);
}
