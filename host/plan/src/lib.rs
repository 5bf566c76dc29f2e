//! Decides what to do for one scale set. Internal to Paddock: nothing here is a stable API.
//!
//! Everything is synchronous and does no I/O; time and randomness are passed in. One pass is:
//!
//! 1. [`Memory::survey`] joins what is [`Observed`] with what this process has learnt, and gives each
//!    runner a state.
//! 2. The [`Survey`] says what to ask the policies. Their answers are the [`Decisions`].
//! 3. [`plan`] turns survey and decisions into a [`Plan`]: [`Action`]s with reasons, what the listener
//!    should do, and when to look again. Each module under `rules` covers one subject.
//! 4. [`Memory::begin`] notes what is in flight, and [`Memory::finish`] each [`Outcome`].
//!
//! Whether a runner may be stopped is decided in `rules::removal` and nowhere else.

mod action;
mod decisions;
mod manifests;
mod memory;
mod observed;
mod outcome;
mod planner;
mod problem;
mod rules;
mod survey;

pub use action::{Action, ActionKey, Launch, Notice, Planned, RunnerRef, Verb};
pub use decisions::{Decisions, Deletion, Rollout, RolloutAction, Scaling};
pub use memory::{
    Memory,
    listening::{JobRunner, ListenerEvent, Statistics},
};
pub use observed::{Access, Children, Inputs, Observed};
pub use outcome::{Failure, FailureClass, Outcome};
pub use planner::{ListenerGoal, Plan, plan};
pub use problem::{Problem, Severity};
pub use survey::{
    Demand, Survey,
    changes::Changes,
    steps::{Step, Steps},
};
