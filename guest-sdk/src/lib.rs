//! Write Paddock policies in Rust.
//!
//! A policy is a type that holds its settings and implements [`Policy`]. Each hook gets a request
//! and the decision so far, amends the decision, and says why.
//!
//! ```
//! use paddock_sdk::prelude::*;
//!
//! #[derive(Deserialize)]
//! struct CostCentre {
//!     label: String,
//! }
//!
//! #[policy]
//! impl Policy for CostCentre {
//!     fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
//!         let Some(centre) = request.scale_set().namespace_label(&self.label) else {
//!             return pass();
//!         };
//!         decision.set_label(&self.label, centre);
//!         because("the Namespace names a cost centre")
//!     }
//! }
//! ```
//!
//! | Hook | Sees | Amends |
//! |---|---|---|
//! | [`labels`](Policy::labels) | [`LabelsRequest`] | [`LabelsDecision`] |
//! | [`naming`](Policy::naming) | [`NamingRequest`] | [`NamingDecision`] |
//! | [`rollout`](Policy::rollout) | [`RolloutRequest`] | [`RolloutDecision`] |
//! | [`deletion`](Policy::deletion) | [`DeletionRequest`] | [`DeletionDecision`] |
//! | [`scaling`](Policy::scaling) | [`ScalingRequest`] | [`ScalingDecision`] |
//!
//! Every request has the [`ScaleSet`]. [`time`] answers calendar questions, and [`log`] writes to
//! the controller's log.
//!
//! A policy has no files, network, clock or randomness, and each call starts afresh. Most of this
//! crate asks the host, so it works only inside the engine: test with `paddock-harness` or
//! `paddock policy test`, which run the built component.

#![warn(missing_docs)]

mod bindings;
mod deletion;
#[doc(hidden)]
pub mod export;
mod labels;
pub mod log;
mod metadata;
mod naming;
mod policy;
mod rollout;
mod scale_set;
mod scaling;
mod settings;
pub mod time;

pub use deletion::{DeletionDecision, DeletionRequest, Step, StepKind};
pub use labels::{Child, Job, LabelsDecision, LabelsRequest, check_label, is_reserved, to_label_value};
pub use metadata::{Metadata, Object};
pub use naming::{NamingDecision, NamingRequest, to_name};
/// Makes an `impl Policy` block the crate's component, exporting just the hooks written in it.
///
/// Use it once in a crate of type `cdylib`.
///
/// ```compile_fail
/// # use paddock_sdk::prelude::*;
/// # #[derive(Deserialize)]
/// # struct Idle;
/// #[policy] // error: needs a hook
/// impl Policy for Idle {}
/// ```
pub use paddock_sdk_macros::policy;
pub use policy::{Error, Policy, Reason, Verdict, because, pass};
pub use rollout::{Action, Change, RolloutDecision, RolloutRequest};
pub use scale_set::ScaleSet;
pub use scaling::{ScalingDecision, ScalingRequest};

/// Everything that most policies need: `use paddock_sdk::prelude::*;`.
///
/// Deriving `Deserialize` also needs `serde` among the policy's own dependencies.
pub mod prelude {
    pub use serde::Deserialize;

    pub use crate::time::{Duration, Instant};
    pub use crate::{
        Action, Change, Child, DeletionDecision, DeletionRequest, Error, LabelsDecision, LabelsRequest, NamingDecision,
        NamingRequest, Policy, RolloutDecision, RolloutRequest, ScaleSet, ScalingDecision, ScalingRequest, Step,
        StepKind, Verdict, because, log, pass, policy, to_label_value, to_name,
    };
}
