use jiff::{SignedDuration, Timestamp};

use crate::precedence::Precedence;
use crate::printable::quoted;
use crate::{
    Decision, DeletionDecision, DeletionInput, Hook, Input, LabelsDecision, NamingDecision, RolloutAction,
    RolloutDecision, ScalingDecision, limits,
};

/// The decision so far, as it passes down a chain. Only the part for the hook at hand is used.
#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    pub(crate) labels: LabelsDecision,
    pub(crate) naming: NamingDecision,
    pub(crate) rollout: RolloutDecision,
    pub(crate) deletion: DeletionDecision,
    pub(crate) precedence: Precedence,
    pub(crate) scaling: ScalingDecision,
    /// A policy has looked at the scaling hook's time or counts, or has failed and so left no trace of what it saw.
    pub(crate) is_of_the_moment: bool,
}

impl Draft {
    /// What the first policy sees. The error says how the input contradicts itself.
    pub(crate) fn start(input: &Input) -> Result<Self, String> {
        let mut draft = Self::default();
        match input {
            Input::Naming(input) => draft.naming.name = input.scale_set.name.clone(),
            Input::Deletion(input) => draft.precedence = host_constraints(input)?,
            Input::Labels(_) | Input::Rollout(_) | Input::Scaling(_) => {}
        }
        Ok(draft)
    }

    /// The draft as the host would act on it: ordered, clamped, and without what has no effect.
    pub(crate) fn settled(&self, input: &Input) -> Self {
        let mut draft = self.clone();
        match input {
            Input::Rollout(input) => {
                let rollout = &mut draft.rollout;
                rollout.batch_size.take_if(|_| rollout.action != RolloutAction::Replace);
                rollout.wait_until.take_if(|until| *until <= input.now);
            }
            Input::Deletion(input) => {
                draft.deletion.order = self.precedence.order().map(|step| input.steps[step].id.clone()).collect();
            }
            Input::Scaling(input) => {
                let scaling = &mut draft.scaling;
                scaling.spare_runners = scaling.spare_runners.min(input.max_runners);
                scaling.capacity = scaling.capacity.min(input.max_runners);
                // A time in the past would have the controller ask without pause.
                let soonest = input.now.checked_add(SignedDuration::from_secs(1)).unwrap_or(Timestamp::MAX);
                scaling.ask_again_at = scaling.ask_again_at.map(|at| if at > input.now { at } else { soonest });
            }
            Input::Labels(_) | Input::Naming(_) => {}
        }
        draft
    }

    pub(crate) fn into_decision(self, hook: Hook) -> Decision {
        match hook {
            Hook::Labels => Decision::Labels(self.labels),
            Hook::Naming => Decision::Naming(self.naming),
            Hook::Rollout => Decision::Rollout(self.rollout),
            Hook::Deletion => Decision::Deletion(self.deletion),
            Hook::Scaling => Decision::Scaling(self.scaling),
        }
    }
}

fn host_constraints(input: &DeletionInput) -> Result<Precedence, String> {
    let steps = &input.steps;
    let mut precedence = Precedence::new(steps.len())
        .ok_or_else(|| format!("it has {} steps, over the limit of {}", steps.len(), limits::DELETION_STEPS))?;
    let position = |id: &str| steps.iter().position(|step| step.id == id);
    if let Some((_, step)) = steps.iter().enumerate().find(|(index, step)| position(&step.id) != Some(*index)) {
        return Err(format!("two steps have the id {}", quoted(&step.id)));
    }
    for (before, after) in &input.constraints {
        if let Some((first, second)) = position(before).zip(position(after)) {
            precedence
                .add(first, second)
                .map_err(|_| format!("its constraint of {} before {} closes a cycle", quoted(before), quoted(after)))?;
        }
    }
    Ok(precedence)
}
