//! The SDK's sources, for projects outside this repository: it is on no registry.

macro_rules! files {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../../", $path))),)*]
    };
}

const FILES: &[(&str, &str)] = files![
    "guest-sdk/Cargo.toml",
    "guest-sdk/harness/Cargo.toml",
    "guest-sdk/harness/src/binary.rs",
    "guest-sdk/harness/src/lib.rs",
    "guest-sdk/macros/Cargo.toml",
    "guest-sdk/macros/src/lib.rs",
    "guest-sdk/model/Cargo.toml",
    "guest-sdk/model/src/deletion.rs",
    "guest-sdk/model/src/failure.rs",
    "guest-sdk/model/src/hook.rs",
    "guest-sdk/model/src/labels.rs",
    "guest-sdk/model/src/lib.rs",
    "guest-sdk/model/src/naming.rs",
    "guest-sdk/model/src/record.rs",
    "guest-sdk/model/src/rollout.rs",
    "guest-sdk/model/src/scale_set.rs",
    "guest-sdk/model/src/scaling.rs",
    "guest-sdk/model/src/wire.rs",
    "guest-sdk/src/bindings.rs",
    "guest-sdk/src/deletion.rs",
    "guest-sdk/src/export.rs",
    "guest-sdk/src/labels.rs",
    "guest-sdk/src/lib.rs",
    "guest-sdk/src/log.rs",
    "guest-sdk/src/metadata.rs",
    "guest-sdk/src/naming.rs",
    "guest-sdk/src/policy.rs",
    "guest-sdk/src/rollout.rs",
    "guest-sdk/src/scale_set.rs",
    "guest-sdk/src/scaling.rs",
    "guest-sdk/src/settings.rs",
    "guest-sdk/src/time/calendar.rs",
    "guest-sdk/src/time/instant.rs",
    "guest-sdk/src/time/mod.rs",
    "wit/deletion.wit",
    "wit/host.wit",
    "wit/labels.wit",
    "wit/naming.wit",
    "wit/rollout.wit",
    "wit/scaling.wit",
    "wit/world.wit",
];

/// Each file's relative path and content. Written under one directory, they give the crates
/// `paddock-sdk` at `guest-sdk` and `paddock-harness` at `guest-sdk/harness`, for a policy to
/// depend on by path. They need no workspace.
pub fn sdk_files() -> impl Iterator<Item = (&'static str, &'static str)> {
    // Only the lints are inherited, and they come last in each manifest.
    let standalone = |text: &'static str| text.split("\n[lints]").next().unwrap_or(text);
    FILES.iter().map(move |&(path, text)| (path, if path.ends_with("Cargo.toml") { standalone(text) } else { text }))
}
