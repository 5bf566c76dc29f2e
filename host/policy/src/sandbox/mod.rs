//! Runs guest code: one fresh instance for each call, within the [`limits`](crate::limits).
//!
//! `guest` is a call's state and budget, and `fault` explains how a call went wrong. The other
//! modules are the host's side of the WIT interfaces of the same names.

mod calendar;
mod deletion;
mod diagnostics;
mod fault;
mod guest;
mod labels;
mod metadata;
mod naming;
mod rollout;
mod scaling;

use std::sync::{Arc, LazyLock};

use wasmtime::component::{
    Component, ComponentNamedList, HasSelf, Instance, InstancePre, Lift, Linker, Lower, Resource, TypedFunc,
};
use wasmtime::{Config, Engine, OptLevel, Store};

use self::bindings::paddock::policy as wit;
use self::diagnostics::Line;
pub(crate) use self::fault::Fault;
use self::guest::Guest;
use crate::contract::{self, Contract};
use crate::draft::Draft;
use crate::{FailureKind, Hook, Input, LoadError, Usage, limits, printable};

mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit", world: "imports", imports: { default: trappable } });
}

/// Reasons are for people; a longer one is cut.
const REASON_BYTES: usize = 300;

static LINKER: LazyLock<Result<Linker<Guest>, LoadError>> = LazyLock::new(|| {
    linker().map_err(|error| LoadError::new(FailureKind::Engine, format!("cannot start wasmtime: {error:#}")))
});

fn linker() -> wasmtime::Result<Linker<Guest>> {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .max_wasm_stack(limits::STACK_BYTES)
        // Guests arrive optimised and run for microseconds; compile time is what people notice.
        .cranelift_opt_level(OptLevel::None)
        // The same input gives the same decision on every processor.
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_max_frames(None)
        .memory_reservation(limits::MEMORY_BYTES as u64)
        .memory_guard_size(64 << 10)
        .memory_reservation_for_growth(0);
    let mut linker = Linker::new(&Engine::new(&config)?);
    bindings::Imports::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

/// A compiled component whose imports and exports have been checked.
pub(crate) struct Program {
    pre: InstancePre<Guest>,
    pub(crate) contract: Contract,
}

/// How one call of a hook went.
pub(crate) struct Call {
    /// The amended draft and the reason.
    pub(crate) result: Result<(Draft, Option<String>), Fault>,
    pub(crate) usage: Usage,
    pub(crate) logs: Vec<Line>,
}

type Verdict = Result<Option<String>, String>;
type Decide = Box<dyn FnOnce(&mut Store<Guest>, &str) -> wasmtime::Result<Verdict>>;
type Validate<'a> = TypedFunc<(&'a str,), (Result<(), String>,)>;

impl Program {
    pub(crate) fn compile(bytes: &[u8]) -> Result<Self, LoadError> {
        let linker = LINKER.as_ref().map_err(Clone::clone)?;
        let component = Component::from_binary(linker.engine(), bytes)
            .map_err(|error| contract::not_a_component(&format!("the component is not valid: {error:#}")))?;
        let contract = Contract::of(&component)?;
        let pre = linker
            .instantiate_pre(&component)
            .map_err(|error| contract::forbidden(&format!("something that this host lacks ({error:#})")))?;
        let program = Self { pre, contract };
        program.check_exports()?;
        Ok(program)
    }

    /// Finds now what would otherwise fail at every call.
    fn check_exports(&self) -> Result<(), LoadError> {
        let mut store = self.store(Guest::default());
        let instance = self.instantiate(&mut store).map_err(|error| Fault::of(&error).into_refusal("as it started"))?;
        let mismatch = |name: &str, error| contract::mismatch(&format!("in its export {name}, {error:#}"));
        for (hook, name) in &self.contract.hooks {
            drop(decide_function(&mut store, instance, *hook, name).map_err(|error| mismatch(name, error))?);
        }
        if let Some(name) = &self.contract.settings {
            let _: Validate<'_> =
                function(&mut store, instance, name, "validate").map_err(|error| mismatch(name, error))?;
        }
        Ok(())
    }

    /// Asks the guest whether it accepts these settings.
    pub(crate) fn validate(&self, settings: &str) -> Result<(), LoadError> {
        let verdict = match &self.contract.settings {
            None if settings == "{}" => Ok(()),
            None => Err("this policy takes none; remove them".into()),
            Some(name) => {
                let mut store = self.store(Guest::default());
                let called = self.instantiate(&mut store).and_then(|instance| {
                    let validate: Validate<'_> = function(&mut store, instance, name, "validate")?;
                    validate.call(&mut store, (settings,))
                });
                called.map_err(|error| Fault::of(&error).into_refusal("as it checked its settings"))?.0
            }
        };
        verdict.map_err(|cause| LoadError::new(FailureKind::Settings, format!("settings: {}", printable(&cause, 600))))
    }

    /// Has the guest amend `draft`. A hook that it lacks leaves the draft alone.
    pub(crate) fn decide(&self, settings: &str, input: Arc<Input>, draft: Draft) -> Call {
        let export = self.contract.hooks.iter().find(|(hook, _)| *hook == input.hook());
        let mut store = self.store(Guest::asked(input, draft));
        let verdict = export.map_or(Ok(Ok(None)), |(hook, name)| {
            let instance = self.instantiate(&mut store)?;
            decide_function(&mut store, instance, *hook, name)?(&mut store, settings)
        });
        let fuel = limits::FUEL - store.get_fuel().unwrap_or(0);
        let Guest { draft, logs, memory_bytes, .. } = store.into_data();
        let result = match verdict {
            Ok(Ok(reason)) => {
                let reason = reason.map(|reason| printable(reason.trim(), REASON_BYTES));
                Ok((draft, reason.filter(|reason| !reason.is_empty())))
            }
            Ok(Err(message)) => Err(Fault::returned(&message)),
            Err(error) => Err(Fault::of(&error)),
        };
        Call { result, usage: Usage { fuel, memory_bytes: memory_bytes as u64 }, logs }
    }

    fn store(&self, guest: Guest) -> Store<Guest> {
        let mut store = Store::new(self.pre.engine(), guest);
        store.limiter(|guest| guest);
        // Checked before a value is copied out of the guest.
        store.set_hostcall_fuel(limits::RESULT_BYTES);
        store
    }

    fn instantiate(&self, store: &mut Store<Guest>) -> wasmtime::Result<Instance> {
        store.set_fuel(limits::FUEL)?;
        self.pre.instantiate(store)
    }
}

fn decide_function(store: &mut Store<Guest>, instance: Instance, hook: Hook, export: &str) -> wasmtime::Result<Decide> {
    fn typed<Request: 'static, Decision: 'static>(
        store: &mut Store<Guest>,
        instance: Instance,
        export: &str,
    ) -> wasmtime::Result<Decide> {
        let decide: TypedFunc<(String, Resource<Request>, Resource<Decision>), (Verdict,)> =
            function(store, instance, export, "decide")?;
        // A call has one request and one decision, so their handles need no table.
        Ok(Box::new(move |store, settings| {
            Ok(decide.call(store, (settings.into(), Resource::new_own(0), Resource::new_own(0)))?.0)
        }))
    }
    let typed = match hook {
        Hook::Labels => typed::<wit::labels_types::Request, wit::labels_types::Decision>,
        Hook::Naming => typed::<wit::naming_types::Request, wit::naming_types::Decision>,
        Hook::Rollout => typed::<wit::rollout_types::Request, wit::rollout_types::Decision>,
        Hook::Deletion => typed::<wit::deletion_types::Request, wit::deletion_types::Decision>,
        Hook::Scaling => typed::<wit::scaling_types::Request, wit::scaling_types::Decision>,
    };
    typed(store, instance, export)
}

fn function<Params: ComponentNamedList + Lower, Results: ComponentNamedList + Lift>(
    store: &mut Store<Guest>,
    instance: Instance,
    export: &str,
    name: &str,
) -> wasmtime::Result<TypedFunc<Params, Results>> {
    let interface = instance.get_export_index(&mut *store, None, export);
    let index = interface.and_then(|interface| instance.get_export_index(&mut *store, Some(&interface), name));
    instance.get_typed_func(store, index.ok_or_else(|| wasmtime::format_err!("there is no function `{name}`"))?)
}
