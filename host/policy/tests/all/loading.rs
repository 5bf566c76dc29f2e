//! What is not a usable policy is refused at load, with the cause and the remedy.

use std::time::Duration;

use paddock_policy::*;
use serde_json::{Value, json};

use crate::guests::*;

#[track_caller]
fn assert_refused(bytes: &[u8], kind: FailureKind, parts: &[&str]) {
    let error = load(bytes).unwrap_err();
    assert_eq!(error.kind, kind, "{error}");
    assert_says(&error.message, parts);
}

#[test]
fn a_component_written_without_the_sdk_is_a_policy() {
    let module = load(&Handmade::default().build()).unwrap();
    assert_eq!(module.info().hooks, [Hook::Naming]);
    assert_eq!(module.info().builtin, None);
    assert_eq!(Handmade::default().ask().result.unwrap().name, "example-listener");
    assert_says(&Policy::new("a", module, json!({"b": 1})).unwrap_err().message, &["takes none"]);
}

#[test]
fn junk_is_named_for_what_it_is() {
    let core = wat::parse_str("(module)").unwrap();
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"policies: []", "not WebAssembly"),
        (b"AGFzbQ0AAQA=", "base64"),
        (&core, "core module"),
        (&PUPPET[..PUPPET.len() / 2], "cut short"),
        (&Handmade { body: "i64.const 1", ..Default::default() }.build(), "not valid"),
    ] {
        assert_refused(bytes, FailureKind::NotAComponent, &[cause, "paddock policy build"]);
    }
}

#[test]
fn a_forbidden_import_is_named() {
    let imports = r#"(import "wasi:clocks/wall-clock@0.2.0" (instance (export "now" (func (result u64)))))"#;
    let guest = Handmade { imports, ..Default::default() }.build();
    assert_refused(&guest, FailureKind::ForbiddenImport, &["wasi:clocks/wall-clock", "wasm32-unknown-unknown"]);
}

#[test]
fn a_function_that_the_host_lacks_is_a_forbidden_import() {
    let imports = r#"(import "paddock:policy/calendar@1.0.0" (instance (export "now" (func (result s64)))))"#;
    assert_refused(&Handmade { imports, ..Default::default() }.build(), FailureKind::ForbiddenImport, &["now"]);
}

#[test]
fn wrapping_a_core_module_names_a_forbidden_import() {
    let module = r#"(module (import "wasi_snapshot_preview1" "random_get" (func)))"#;
    let error = componentize(&wat::parse_str(module).unwrap()).unwrap_err();
    assert_eq!(error.kind, FailureKind::ForbiddenImport, "{error}");
    assert_says(&error.message, &["random_get"]);
    assert_eq!(componentize(PUPPET).unwrap(), PUPPET);
    assert_eq!(componentize(b"junk").unwrap_err().kind, FailureKind::NotAComponent);
}

#[test]
fn an_unknown_wit_version_is_refused_and_another_patch_is_not() {
    for version in ["2.0.0", "1.1.0", "0.9.0", "1.0.0-rc.1"] {
        let guest = Handmade { version, ..Default::default() }.build();
        assert_refused(&guest, FailureKind::WitVersion, &[version, WIT_VERSION, "upgrade"]);
    }
    assert!(Handmade { version: "1.0.7", ..Default::default() }.ask().result.is_ok());
}

#[test]
fn a_component_without_a_proper_hook_is_refused() {
    assert_refused(&wat::parse_str("(component)").unwrap(), FailureKind::Contract, &["no hook"]);
    for export in ["nameing", "labels"] {
        assert_refused(&Handmade { export, ..Default::default() }.build(), FailureKind::Contract, &[export]);
    }
}

#[test]
fn an_oversized_module_is_refused() {
    let items = format!(r#"(data "{}")"#, "x".repeat(limits::MODULE_BYTES));
    assert_refused(&Handmade { items: &items, ..Default::default() }.build(), FailureKind::ModuleSize, &["4 MiB"]);
}

#[test]
fn shapes_that_are_slow_to_compile_never_reach_the_compiler() {
    let huge = format!("(func {})", "nop ".repeat(limits::FUNCTION_BYTES));
    let tangled = format!("(func (local {}) {})", "i32 ".repeat(20_000), "(block) ".repeat(2_000));
    let nested = "(component (component (component)))";
    let crowded = format!("(core module $m) {}", "(core instance (instantiate $m))".repeat(300));
    for (guest, cause) in [
        (Handmade { items: &huge, ..Default::default() }, "128 KiB"),
        (Handmade { items: &tangled, ..Default::default() }, "20000 locals"),
        (Handmade { imports: nested, ..Default::default() }, "nests"),
        (Handmade { imports: &crowded, ..Default::default() }, "instances"),
    ] {
        assert_refused(&guest.build(), FailureKind::CompileTime, &[cause]);
    }
}

#[test]
fn a_load_gives_up_on_a_slow_compiler_and_a_later_one_gets_its_work() {
    let items = "(func (result i32) (i32.add (i32.const 1) (i32.const 2)))".repeat(2_000);
    let guest = Handmade { items: &items, ..Default::default() }.build();
    assert_eq!(Module::load_within(&guest, Duration::ZERO).unwrap_err().kind, FailureKind::CompileTime);
    load(&guest).unwrap();
    Module::load_within(&guest, Duration::ZERO).unwrap();
}

#[test]
fn a_module_that_cannot_even_start_is_refused() {
    for (items, kind) in [
        ("(func $spin (loop br 0)) (start $spin)", FailureKind::Fuel),
        ("(memory 1000)", FailureKind::Memory),
        (&"(memory 0)".repeat(10), FailureKind::Memory),
    ] {
        assert_refused(&Handmade { items, ..Default::default() }.build(), kind, &["as it started"]);
    }
}

#[test]
fn settings_are_checked_at_load_within_the_limits() {
    let refusal = |settings: Value| Policy::new("site", load(PUPPET).unwrap(), settings).unwrap_err();
    for (settings, kind, cause) in [
        (json!({"spair": 1}), FailureKind::Settings, "unknown key `spair`"),
        (json!({"then": {"log": {"lines": 1, "bytes": 1, "level": 1}}}), FailureKind::Settings, "level"),
        (json!({"spare": -1}), FailureKind::Settings, "spare: invalid value"),
        (json!(["spare"]), FailureKind::Settings, "must be a map"),
        (json!({"name": "x".repeat(limits::SETTINGS_BYTES)}), FailureKind::Settings, "64 KiB"),
        (json!({"whileValidating": {"fail": "needs a team"}}), FailureKind::Settings, "needs a team"),
        (json!({"whileValidating": "loop"}), FailureKind::Fuel, "checked its settings"),
    ] {
        let error = refusal(settings);
        assert_eq!(error.kind, kind, "{error}");
        assert_says(&error.message, &[cause]);
    }
}
