//! The inputs, decisions and records of Paddock's policy hooks, as plain data.
//!
//! The engine and the SDK's test harness share these types, and saved test cases are their
//! serialised form: keys are camelCase, nearly everything has a default, and inputs refuse
//! unknown keys.
//!
//! - [`ScaleSet`] is the context of every hook.
//! - Each hook has an input and a decision, such as [`LabelsInput`] and [`LabelsDecision`];
//!   [`Input`] and [`Decision`] hold those of any [`Hook`].
//! - An [`Outcome`] is a decision or a [`Failure`], with the [`Record`] of how it came about.
//! - [`wire`] is what the harness and the engine say to each other.

mod deletion;
mod failure;
mod hook;
mod labels;
mod naming;
mod record;
mod rollout;
mod scale_set;
mod scaling;
pub mod wire;

pub use deletion::{DeletionDecision, DeletionInput, DeletionStep, ObjectMetadata, step_kind};
pub use failure::{Failure, FailureKind};
pub use hook::{Decision, Hook, Input};
pub use jiff::Timestamp;
pub use labels::{ChildKind, Job, LabelsDecision, LabelsInput};
pub use naming::{NameKind, NamingDecision, NamingInput};
pub use record::{FailurePolicy, LogLine, Mode, Outcome, PolicyRecord, Record, Usage};
pub use rollout::{Changes, Reference, RolloutAction, RolloutDecision, RolloutInput};
pub use scale_set::{Metadata, ScaleSet, Scope};
pub use scaling::{RunnerCounts, ScalingDecision, ScalingInput};

/// Keeps what a reader would not have written out of serialised values.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
