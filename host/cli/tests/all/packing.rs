//! `paddock policy pack` and `inspect`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::PUPPET;
use crate::desk::Desk;

const FLUX: &[u8] = include_bytes!("../../../policy/builtin/flux.wasm");

/// A valid component of this size, filled up with a custom section.
fn padded(kib: usize) -> Vec<u8> {
    let length = kib * 1024 - FLUX.len() - 5;
    let leb128 = [0, 7, 14, 21].map(|shift| (length >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 });
    [FLUX, &[0], &leb128, b"\x01x", &vec![0; length - 2]].concat()
}

#[test]
fn the_config_map_holds_the_component_under_the_projects_name() {
    let ran = Desk::new().write("My Site/policy.wasm", FLUX).policy(&["pack", "My Site", "-n", "123"]).gives(0, &[]);
    assert_eq!(ran.err, "");
    let object: Value = serde_saphyr::from_str(&ran.out).unwrap();
    assert_eq!((&object["metadata"]["name"], &object["metadata"]["namespace"]), (&json!("my-site"), &json!("123")));
    assert!(BASE64_STANDARD.decode(object["binaryData"]["policy.wasm"].as_str().unwrap()).unwrap() == FLUX);
}

#[test]
fn pack_warns_near_the_limit_of_an_apply_and_refuses_past_a_config_maps() {
    let pack = |kib| Desk::new().write("a.wasm", padded(kib)).policy(&["pack", "a.wasm"]);
    assert_eq!(pack(150).gives(0, &[]).err, "");
    assert!(pack(191).gives(0, &["191 KiB, near the"]).out.len() < 256 * 1024 - 512);
    pack(192).gives(0, &["over the 191 KiB", "--server-side"]);
    assert_eq!(pack(1025).gives(2, &["over a ConfigMap's limit of 1 MiB"]).out, "");
}

#[test]
fn what_could_not_be_deployed_is_not_packed() {
    let desk = Desk::new();
    assert_eq!(desk.write("a.wasm", "junk").policy(&["pack", "a.wasm"]).gives(2, &["a.wasm: ", "component"]).out, "");
    desk.write("a.wasm", FLUX).policy(&["pack", "a.wasm", "--name", "a\"\nb"]).gives(2, &["lower-case letters"]);
}

#[test]
fn the_digest_that_inspect_shows_pins_the_module() {
    let desk = Desk::new();
    let ran = desk.write("a.wasm", PUPPET).policy(&["inspect", "a.wasm", "-o", "json"]).gives(0, &[]);
    let module: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(module["size"], PUPPET.len());
    let entry = format!("name: site, module: a.wasm, sha256: {}, mode: shadow", module["digest"]);
    let phrases = ["\nsite\n  hooks       labels, naming, rollout, deletion, scaling", "mode        shadow"];
    desk.write("c.yaml", format!("policies: [{{{entry}}}]")).policy(&["inspect", "c.yaml"]).gives(0, &phrases);
    desk.write("a.wasm", FLUX).policy(&["inspect", "c.yaml"]).gives(2, &["c.yaml:1", "`sha256` pins"]);
}
