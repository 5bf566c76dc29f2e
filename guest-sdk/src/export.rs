//! What `#[policy]` expands to. Not part of the SDK's API.
//!
//! Each export has a world of its own, and a component's world is the union of those that it
//! uses. That is how a policy exports only the hooks that it has.

#![allow(unsafe_code, missing_docs, clippy::all, reason = "generated code")]

use std::marker::PhantomData;

use crate::bindings::wit;
use crate::{Policy, Verdict};

/// Stands for a policy in the generated traits.
pub struct Export<P>(PhantomData<P>);

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($policy:ty; $($interface:ident)*) => {
        const _: () = {
            type Export = $crate::export::Export<$policy>;
            // Native builds, for tests and editors, export nothing but still use the type.
            let _ = ::core::mem::size_of::<Export>();
            let _ = $crate::export::validate::<$policy>;
            $(
                #[cfg(target_family = "wasm")]
                #[allow(unsafe_code, reason = "the canonical ABI")]
                const _: () = {
                    $crate::export::$interface::export!(Export with_types_in $crate::export::$interface);
                };
            )*
        };
    };
}

pub fn validate<P: Policy>(settings: &str) -> Result<(), String> {
    start::<P>(settings)?.validate().map_err(|error| error.to_string())
}

fn decide<P: Policy>(settings: &str, hook: impl FnOnce(&P) -> Verdict) -> Result<Option<String>, String> {
    hook(&start(settings)?).map(|reason| reason.0).map_err(|error| error.to_string())
}

fn start<P: Policy>(settings: &str) -> Result<P, String> {
    // A panic is a bare trap by the time that the host sees it.
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("no message");
        // Cut here, or a long message would be reported as a result that is too large.
        let message = &message[..message.floor_char_boundary(300)];
        wit::diagnostics::abort(&match panic.location() {
            Some(at) => format!("{message} (at {}:{})", at.file(), at.line()),
            None => message.into(),
        });
    }));
    crate::settings::parse(settings)
}

pub mod settings {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package paddock:sdk; world settings { export paddock:policy/settings@1.0.0; }",
        pub_export_macro: true,
    });

    impl<P: crate::Policy> exports::paddock::policy::settings::Guest for super::Export<P> {
        fn validate(settings: String) -> Result<(), String> {
            super::validate::<P>(&settings)
        }
    }
}

macro_rules! hook {
    ($hook:ident, $types:ident, $request:ident, $decision:ident, $world:literal, { $($with:tt)* }) => {
        pub mod $hook {
            use crate::bindings::wit;

            wit_bindgen::generate!({
                path: "../wit",
                inline: $world,
                pub_export_macro: true,
                with: { "paddock:policy/metadata@1.0.0": wit::metadata, $($with)* },
            });

            impl<P: crate::Policy> exports::paddock::policy::$hook::Guest for super::Export<P> {
                fn decide(
                    settings: String,
                    request: &wit::$types::Request,
                    decision: &wit::$types::Decision,
                ) -> Result<Option<String>, String> {
                    let scale_set = crate::ScaleSet::new(request.scale_set());
                    let request = crate::$request { host: request, scale_set };
                    super::decide(&settings, |policy: &P| policy.$hook(&request, &mut crate::$decision(decision)))
                }
            }
        }
    };
}

hook!(labels, labels_types, LabelsRequest, LabelsDecision,
    "package paddock:sdk; world labels { export paddock:policy/labels@1.0.0; }", {
    "paddock:policy/labels-types@1.0.0": wit::labels_types,
});

hook!(naming, naming_types, NamingRequest, NamingDecision,
    "package paddock:sdk; world naming { export paddock:policy/naming@1.0.0; }", {
    "paddock:policy/naming-types@1.0.0": wit::naming_types,
});

hook!(rollout, rollout_types, RolloutRequest, RolloutDecision,
    "package paddock:sdk; world rollout { export paddock:policy/rollout@1.0.0; }", {
    "paddock:policy/rollout-types@1.0.0": wit::rollout_types,
    "paddock:policy/calendar@1.0.0": wit::calendar,
});

hook!(deletion, deletion_types, DeletionRequest, DeletionDecision,
    "package paddock:sdk; world deletion { export paddock:policy/deletion@1.0.0; }", {
    "paddock:policy/deletion-types@1.0.0": wit::deletion_types,
});

hook!(scaling, scaling_types, ScalingRequest, ScalingDecision,
    "package paddock:sdk; world scaling { export paddock:policy/scaling@1.0.0; }", {
    "paddock:policy/scaling-types@1.0.0": wit::scaling_types,
    "paddock:policy/calendar@1.0.0": wit::calendar,
});
