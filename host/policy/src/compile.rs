//! Compiles modules, once for each digest, without letting one hold up or exhaust the process.
//!
//! Fuel does not cover the compiler, and the compiler cannot be interrupted. So shapes that are
//! known to be costly are refused beforehand, and the rest compile on a thread that a caller can
//! stop waiting for.

use std::collections::VecDeque;
use std::panic::catch_unwind;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use wasmparser::{BinaryReaderError, FunctionBody, Parser, Payload};

use crate::contract::not_a_component;
use crate::limits::{self, size};
use crate::{FailureKind, LoadError, Module};

/// Enough for a full chain and the one that replaces it.
const REMEMBERED: usize = 2 * limits::POLICIES + 8;
/// The compiler keeps a value for each local in each block.
const LOCALS_TIMES_BYTES: usize = 32 << 20;
/// Instantiations are expanded at compile time, and nesting multiplies them.
const INSTANTIATIONS: u32 = 256;
const NESTING: usize = 3;

#[derive(Default)]
struct Compilation {
    result: Mutex<Option<Result<Module, LoadError>>>,
    finished: Condvar,
}

static RECENT: Mutex<VecDeque<(String, Arc<Compilation>)>> = Mutex::new(VecDeque::new());

/// Asking again after running out of `patience` joins the compilation that is under way.
pub(crate) fn compile(bytes: &[u8], digest: &str, patience: Duration) -> Result<Module, LoadError> {
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    let known = recent.iter().position(|(known, _)| known == digest).and_then(|index| recent.remove(index));
    let compilation = known.as_ref().map_or_else(Arc::default, |(_, compilation)| compilation.clone());
    let result = compilation.result.lock().unwrap_or_else(PoisonError::into_inner);
    if known.is_none() {
        screen(bytes)?;
        start(bytes.to_vec(), compilation.clone())?;
    }
    recent.push_front((digest.into(), compilation.clone()));
    recent.truncate(REMEMBERED);
    drop(recent);

    let waited = compilation.finished.wait_timeout_while(result, patience, |result| result.is_none());
    let (result, _) = waited.unwrap_or_else(PoisonError::into_inner);
    result.clone().unwrap_or_else(|| {
        let cause = format!("the compiler did not finish within the limit of {} s", limits::COMPILE_TIME.as_secs());
        Err(LoadError { pending: true, ..too_slow(&cause) })
    })
}

fn start(bytes: Vec<u8>, compilation: Arc<Compilation>) -> Result<(), LoadError> {
    let work = move || {
        let result = catch_unwind(|| Module::compile(&bytes))
            .unwrap_or_else(|_| Err(not_a_component("the compiler crashed on the module")));
        *compilation.result.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        compilation.finished.notify_all();
    };
    let started = thread::Builder::new().name("policy-compile".into()).stack_size(8 << 20).spawn(work);
    started
        .map(drop)
        .map_err(|error| LoadError::new(FailureKind::Engine, format!("cannot start the compiler: {error}")))
}

fn screen(bytes: &[u8]) -> Result<(), LoadError> {
    if bytes.len() > limits::MODULE_BYTES {
        let message = format!(
            "the module is over the limit of {}; build it with `paddock policy build`, and drop large dependencies",
            size(limits::MODULE_BYTES)
        );
        return Err(LoadError::new(FailureKind::ModuleSize, message));
    }
    if Parser::is_core_wasm(bytes) {
        return Err(not_a_component("the file is a core module, not a component"));
    }
    if !Parser::is_component(bytes) {
        return Err(not_a_component(match bytes {
            [] => "the file is empty",
            _ if bytes.starts_with(b"AGFzbQ") => "the file is WebAssembly that is still in base64",
            _ => "the file is not WebAssembly",
        }));
    }
    let (mut depth, mut instantiations) = (0_usize, 0_u32);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(damaged)? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            Payload::InstanceSection(section) => instantiations = instantiations.saturating_add(section.count()),
            Payload::ComponentInstanceSection(section) => {
                instantiations = instantiations.saturating_add(section.count())
            }
            Payload::CodeSectionEntry(body) => screen_function(&body)?,
            _ => {}
        }
        if depth > NESTING || instantiations > INSTANTIATIONS {
            return Err(too_slow(&format!("it nests over {NESTING} deep or has over {INSTANTIATIONS} instances")));
        }
    }
    Ok(())
}

fn screen_function(body: &FunctionBody<'_>) -> Result<(), LoadError> {
    let bytes = body.as_bytes().len();
    if bytes > limits::FUNCTION_BYTES {
        return Err(too_slow(&format!(
            "one function is {}, over the limit of {}",
            size(bytes),
            size(limits::FUNCTION_BYTES)
        )));
    }
    let mut locals = 0_usize;
    for group in body.get_locals_reader().map_err(damaged)? {
        locals = locals.saturating_add(group.map_err(damaged)?.0 as usize);
    }
    if locals.saturating_mul(bytes) > LOCALS_TIMES_BYTES {
        return Err(too_slow(&format!("one function has {locals} locals in {} of code", size(bytes))));
    }
    Ok(())
}

fn damaged(error: BinaryReaderError) -> LoadError {
    not_a_component(&format!("the component is damaged or cut short: {error}"))
}

fn too_slow(cause: &str) -> LoadError {
    let message = format!(
        "the module is too slow to compile: {cause}; build it with `paddock policy build`, and split very large functions"
    );
    LoadError::new(FailureKind::CompileTime, message)
}
