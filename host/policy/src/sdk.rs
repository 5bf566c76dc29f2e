//! The SDK's sources, for projects outside this repository: it is on no registry.

macro_rules! files {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../../", $path))),)*]
    };
}

const FILES: &[(&str, &str)] = files!["wit/world.wit",];

/// Each file's relative path and content. Written under one directory, they give the crates
/// `paddock-sdk` at `guest-sdk` and `paddock-harness` at `guest-sdk/harness`, for a policy to
/// depend on by path. They need no workspace.
pub fn sdk_files() -> impl Iterator<Item = (&'static str, &'static str)> {
    // Only the lints are inherited, and they come last in each manifest.
    let standalone = |text: &'static str| text.split("\n[lints]").next().unwrap_or(text);
    FILES.iter().map(move |&(path, text)| (path, if path.ends_with("Cargo.toml") { standalone(text) } else { text }))
}
