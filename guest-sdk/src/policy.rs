use serde::de::DeserializeOwned;

use crate::{
    DeletionDecision, DeletionRequest, LabelsDecision, LabelsRequest, NamingDecision, NamingRequest, RolloutDecision,
    RolloutRequest, ScalingDecision, ScalingRequest,
};

/// A site's rules. Write the hooks that you need, and mark the block
/// [`#[policy]`](macro@crate::policy).
///
/// The implementing type is the policy's `settings` from the config file; a unit struct takes
/// none. An unknown key is refused at load, at any depth, except that serde hides it from the SDK
/// beside `#[serde(flatten)]` and inside untagged or internally tagged enums.
///
/// A hook sees the decision as earlier policies left it, `default` first. If it fails, its
/// amendments are discarded.
#[allow(unused_variables, reason = "the names are documentation")]
pub trait Policy: DeserializeOwned {
    /// Checks what the settings' types cannot. An error keeps the chain from loading.
    fn validate(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Chooses the labels and annotations of a child of the scale set.
    fn labels(&self, request: &LabelsRequest, decision: &mut LabelsDecision) -> Verdict {
        pass()
    }

    /// Chooses the name of a child. Existing objects are never renamed.
    fn naming(&self, request: &NamingRequest, decision: &mut NamingDecision) -> Verdict {
        pass()
    }

    /// Chooses what follows from a change to the scale set or to something that it refers to.
    fn rollout(&self, request: &RolloutRequest, decision: &mut RolloutDecision) -> Verdict {
        pass()
    }

    /// Chooses how a deleted scale set is taken down.
    fn deletion(&self, request: &DeletionRequest, decision: &mut DeletionDecision) -> Verdict {
        pass()
    }

    /// Chooses how many spare runners to keep, and how much capacity to advertise.
    fn scaling(&self, request: &ScalingRequest, decision: &mut ScalingDecision) -> Verdict {
        pass()
    }
}

/// Any error: use `?`, or `Err("what is wrong; what to do".into())`.
pub type Error = Box<dyn std::error::Error>;

/// What a hook returns: [`because`], [`pass`] or an error.
pub type Verdict = Result<Reason, Error>;

/// Made by [`because`] or [`pass`].
#[derive(Debug)]
pub struct Reason(pub(crate) Option<String>);

/// Gives the reason for the decision, which `paddock explain` shows.
///
/// Keep counts and the current time out of it: each new reason is written to the cluster.
pub fn because(reason: impl Into<String>) -> Verdict {
    Ok(Reason(Some(reason.into())))
}

/// Says that the hook left the decision alone. After an amendment, this is a failure.
pub fn pass() -> Verdict {
    Ok(Reason(None))
}
