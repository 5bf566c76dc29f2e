//! The planner's rules, against a cluster in which every action succeeds at once.

mod deletion;
mod rollout;
mod scaling;
mod status;
mod world;
