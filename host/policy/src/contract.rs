//! Whether a component is a policy: what it imports and exports, and for which version of `wit/`.

use wasmparser::Parser;
use wasmtime::component::Component;

use crate::printable::quoted;
use crate::{FailureKind, Hook, LoadError};

/// The newest version of the `paddock:policy` package. Earlier minor versions load too.
pub const WIT_VERSION: &str = "1.0.0";

const PACKAGE: &str = "paddock:policy/";
pub(crate) const SETTINGS: &str = "settings";

/// What a component exports, by the names that it uses.
#[derive(Debug)]
pub(crate) struct Contract {
    pub(crate) version: String,
    pub(crate) hooks: Vec<(Hook, String)>,
    pub(crate) settings: Option<String>,
}

impl Contract {
    pub(crate) fn of(component: &Component) -> Result<Self, LoadError> {
        let (ty, engine) = (component.component_type(), component.engine());
        for (name, _) in ty.imports(engine) {
            interface(name)?.ok_or_else(|| forbidden(&quoted(name)))?;
        }
        let mut contract = Self { version: String::new(), hooks: Vec::new(), settings: None };
        for (name, _) in ty.exports(engine) {
            let Some((interface, version)) = interface(name)? else { continue };
            contract.version = version.into();
            match Hook::ALL.into_iter().find(|hook| hook.as_str() == interface) {
                Some(hook) => contract.hooks.push((hook, name.into())),
                None if interface == SETTINGS => contract.settings = Some(name.into()),
                None => return Err(mismatch(&format!("it exports {}, which is no hook", quoted(name)))),
            }
        }
        if contract.hooks.is_empty() {
            return Err(mismatch("it exports no hook"));
        }
        contract.hooks.sort();
        Ok(contract)
    }
}

/// The interface and version in a name from our package; `None` for any other package.
fn interface(name: &str) -> Result<Option<(&str, &str)>, LoadError> {
    let Some(rest) = name.strip_prefix(PACKAGE) else { return Ok(None) };
    let (interface, version) = rest.split_once('@').unwrap_or((rest, "none"));
    match (major_minor(version), major_minor(WIT_VERSION)) {
        (Some(guest), Some(host)) if guest.0 == host.0 && guest.1 <= host.1 => Ok(Some((interface, version))),
        _ => Err(LoadError::new(
            FailureKind::WitVersion,
            format!(
                "the module is for version {} of paddock:policy, and this Paddock has {WIT_VERSION}; \
                 upgrade Paddock, or rebuild the policy with this Paddock's SDK",
                quoted(version)
            ),
        )),
    }
}

fn major_minor(version: &str) -> Option<(u32, u32)> {
    let numbers: Option<Vec<u32>> = version.split('.').map(|part| part.parse().ok()).collect();
    match numbers?[..] {
        [major, minor, _patch] => Some((major, minor)),
        _ => None,
    }
}

pub(crate) fn forbidden(import: &str) -> LoadError {
    let message = format!(
        "the module imports {import}, but a policy gets no files, network, clock or randomness; \
         build it for wasm32-unknown-unknown, without the dependency that needs this"
    );
    LoadError::new(FailureKind::ForbiddenImport, message)
}

pub(crate) fn mismatch(cause: &str) -> LoadError {
    let message = format!(
        "the module does not follow paddock:policy@{WIT_VERSION}: {cause}; \
         implement a hook in an `impl Policy` marked `#[policy]`, and rebuild"
    );
    LoadError::new(FailureKind::Contract, message)
}

/// Wraps the core module that cargo builds into a component. A component is returned as it is.
pub fn componentize(module: &[u8]) -> Result<Vec<u8>, LoadError> {
    if Parser::is_component(module) {
        return Ok(module.to_vec());
    }
    if !Parser::is_core_wasm(module) {
        return Err(not_a_component("the file is not WebAssembly"));
    }
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(module);
    encoder.and_then(|mut encoder| encoder.encode()).map_err(|error| {
        let cause = format!("{error:#}");
        match cause.split_once("failed to resolve import ") {
            Some((_, import)) => forbidden(import.split(": ").next().unwrap_or(import)),
            None => not_a_component(&format!("the module cannot be made a component: {cause}")),
        }
    })
}

pub(crate) fn not_a_component(cause: &str) -> LoadError {
    let message = format!(
        "{cause}; use the component that `paddock policy build` writes, and put it under a \
         ConfigMap's `binaryData`, as `paddock policy pack` does"
    );
    LoadError::new(FailureKind::NotAComponent, message)
}
