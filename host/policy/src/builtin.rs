//! The bundled policies, compiled by `make policies`.

use crate::LoadError;
use crate::printable::quoted;

/// The names that `builtin:` accepts.
pub const BUILTINS: [&str; 4] = [DEFAULT, "argocd", "flux", "schedule"];

pub(crate) const DEFAULT: &str = "default";

const COMPONENTS: [&[u8]; BUILTINS.len()] = [
    include_bytes!("../builtin/default.wasm"),
    include_bytes!("../builtin/argocd.wasm"),
    include_bytes!("../builtin/flux.wasm"),
    include_bytes!("../builtin/schedule.wasm"),
];

pub(crate) fn component(name: &str) -> Result<&'static [u8], LoadError> {
    let found = BUILTINS.into_iter().zip(COMPONENTS).find(|(known, _)| *known == name);
    found.map(|(_, bytes)| bytes).ok_or_else(|| {
        LoadError::config(format!("there is no builtin {}; use one of {}", quoted(name), BUILTINS.join(", ")))
    })
}

/// The name of the builtin that these bytes are.
pub(crate) fn name_of(bytes: &[u8]) -> Option<&'static str> {
    BUILTINS.into_iter().zip(COMPONENTS).find(|(_, known)| *known == bytes).map(|(name, _)| name)
}
