use std::fs;

use paddock_policy::*;
use serde_json::json;

use crate::guests::{self, PUPPET, assert_says};

fn load(config: impl AsRef<[u8]>) -> Result<Chain, LoadError> {
    guests::load(PUPPET).unwrap();
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("site")).unwrap();
    fs::write(directory.path().join("site/policy.wasm"), PUPPET).unwrap();
    fs::write(directory.path().join("policies.yaml"), config).unwrap();
    Chain::load(&directory.path().join("policies.yaml"), &Options::default())
}

fn full_config() -> String {
    let digest = guests::load(PUPPET).unwrap().info().digest.clone();
    format!(
        "policies:
  - builtin: default
    settings: {{denyLabels: [no]}}
  - name: argocd
    builtin: argocd
    settings: {{instanceLabelKey: example.com/app}}
  - name: site
    module: site/policy.wasm
    sha256: {digest}
    match:
      namespaces: [team-a]
      labels: \"tier in (gpu, arm), !legacy\"
    mode: shadow
    failurePolicy: Ignore
"
    )
}

#[test]
fn every_field_reaches_the_chain() {
    let chain = load(full_config()).unwrap();
    let [default, argocd, site] = chain.policies() else { panic!("{chain:?}") };
    assert_eq!(default.settings(), &json!({"denyLabels": ["no"]}));
    assert_eq!((argocd.mode(), argocd.failure_policy()), (Mode::Enforce, FailurePolicy::Fail));
    assert_eq!((site.name(), site.mode(), site.failure_policy()), ("site", Mode::Shadow, FailurePolicy::Ignore));
    assert_eq!(
        site.matcher(),
        &Match { namespaces: vec!["team-a".into()], labels: "tier in (gpu, arm), !legacy".parse().unwrap() }
    );
}

#[test]
fn a_config_as_people_save_it_is_the_same_chain() {
    let clean = full_config();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(bytes).collect();
    let digest = guests::load(PUPPET).unwrap().info().digest.clone();
    let variants: [Vec<u8>; 10] = [
        clean.replace("tier in", "tier\u{a0} in").into(),
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "  # why\n\n").into(),
        format!("---\n{clean}...\n").into(),
        format!("{clean}---\n").into(),
        clean.trim_end().into(),
        clean.replace(&digest, &format!("sha256:{}", digest.to_uppercase())).into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    let expected = load(&clean).unwrap();
    for (index, variant) in variants.into_iter().enumerate() {
        assert_eq!(load(variant).map(|chain| chain.digest().to_owned()), Ok(expected.digest().into()), "{index}");
    }
}

#[test]
fn an_empty_config_is_default_alone() {
    let expected = guests::chain([]);
    let blanks = "policies:\n  - builtin: default\n    settings:\n    match:\n";
    for config in ["", "\n", "\u{feff}", "# none yet\n", "---\n", "{}", "policies:\n", "policies: []", blanks] {
        assert_eq!(load(config).map(|chain| chain.digest().to_owned()), Ok(expected.digest().into()), "{config:?}");
    }
}

#[test]
fn a_wrong_entry_is_refused_with_file_line_and_cause() {
    use FailureKind::*;
    for (entry, kind, cause) in [
        ("{builtin: argocd, failurepolicy: Fail}", Config, "failurepolicy"),
        ("{builtin: argocd, mode: dry-run}", Config, "shadow"),
        ("{builtin: argocd, builtin: flux}", Config, "duplicate"),
        ("{builtin: argocd, match: {labels: 'tier in gpu'}}", Config, "not a label requirement"),
        ("{builtin: argocd, match: {namespaces: ['team-*']}}", Config, "exact name"),
        ("{builtin: argo}", Config, "one of default, argocd, flux, schedule"),
        ("{builtin: flux}", Config, "own `name`"),
        ("{builtin: default}", Config, "list it first"),
        ("{name: default, builtin: argocd}", Config, "belongs to the builtin"),
        ("{name: my site, builtin: argocd}", Config, "cannot name a policy"),
        ("{name: site}", Config, "exactly one"),
        ("{builtin: argocd, module: site/policy.wasm}", Config, "exactly one"),
        ("{module: site/policy.wasm}", Config, "no `name`"),
        ("{builtin: argocd, settings: {instanceLabel: a}}", Settings, "policy argocd: settings: "),
        ("{name: site, module: gone.wasm}", ModuleMissing, "gone.wasm"),
        ("{name: site, module: site}", ModuleMissing, "not a regular file"),
        ("{name: site, module: policies.yaml}", NotAComponent, "not WebAssembly"),
        ("{name: site, module: policies.yaml, sha256: abc}", DigestMismatch, "pins `abc`"),
        ("{builtin: argocd, sha256: ''}", DigestMismatch, "update the pin"),
    ] {
        let error = load(format!("policies:\n  - builtin: flux\n  - {entry}\n")).unwrap_err();
        assert_eq!(error.kind, kind, "{error}");
        assert_says(&error.message, &["policies.yaml:3:", cause]);
    }
}

#[test]
fn a_wrong_file_is_refused_with_its_cause() {
    let crowd = |count| {
        format!("policies:\n{}", (0..count).map(|n| format!("- {{name: p{n}, builtin: flux}}\n")).collect::<String>())
    };
    for (config, parts) in [
        (&b"policy: []"[..], ["policies.yaml:1:", "policies"]),
        (b"policies:\n\t- builtin: flux", ["policies.yaml:2:", "tab"]),
        (b"policies: []\n# caf\xe9", ["policies.yaml:2:6", "UTF-8"]),
        (b"policies: []\n---\npolicies: []", ["policies.yaml:3:", "document"]),
        (b"policies: [{builtin: default, mode: shadow}]", ["policies.yaml:1:", "always applies"]),
        (crowd(limits::POLICIES).as_bytes(), ["policies.yaml", "at most 16"]),
        ("#".repeat(limits::YAML_BYTES + 1).as_bytes(), ["policies.yaml", "1 MiB"]),
    ] {
        assert_says(&load(config).unwrap_err().message, &parts);
    }
}

#[test]
fn the_manuals_example_configs_load() {
    let blocks = include_str!("../../../../docs/policies.md").split("```yaml\n").skip(1);
    let lengths = blocks.map(|block| load(block.split("```").next().unwrap()).unwrap().policies().len());
    assert_eq!(lengths.collect::<Vec<_>>(), [3, 2]);
}
