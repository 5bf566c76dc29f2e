use wasmtime::Result;
use wasmtime::component::Resource;

use super::guest::stray_handle;
use super::wit::deletion_types::{
    Decision, Host, HostDecision, HostRequest, HostStep, Object, Request, ScaleSet, Step,
};
use super::{Fault, Guest};
use crate::printable::quoted;
use crate::{DeletionInput, DeletionStep, FailureKind, Input};

fn input(guest: &Guest) -> Result<&DeletionInput> {
    match guest.input()? {
        Input::Deletion(input) => Ok(input),
        _ => Err(stray_handle()),
    }
}

impl Host for Guest {}

impl HostRequest for Guest {
    fn scale_set(&mut self, _: Resource<Request>) -> Result<Resource<ScaleSet>> {
        self.reply(Resource::new_own(0))
    }

    fn steps(&mut self, _: Resource<Request>) -> Result<Vec<Resource<Step>>> {
        let count = u32::try_from(input(self)?.steps.len())?;
        self.reply((0..count).map(Resource::new_own).collect())
    }

    fn busy_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.busy_runners)
    }

    fn elapsed_seconds(&mut self, _: Resource<Request>) -> Result<u64> {
        self.reply(input(self)?.elapsed_seconds)
    }

    fn namespace_terminating(&mut self, _: Resource<Request>) -> Result<bool> {
        self.reply(input(self)?.namespace_terminating)
    }

    fn drop(&mut self, _: Resource<Request>) -> Result<()> {
        Ok(())
    }
}

/// A step's handle is its position in the input.
fn step<'a>(guest: &'a Guest, handle: &Resource<Step>) -> Result<&'a DeletionStep> {
    input(guest)?.steps.get(handle.rep() as usize).ok_or_else(stray_handle)
}

impl HostStep for Guest {
    fn id(&mut self, handle: Resource<Step>) -> Result<String> {
        self.reply(step(self, &handle)?.id.clone())
    }

    fn kind(&mut self, handle: Resource<Step>) -> Result<String> {
        let step = step(self, &handle)?;
        self.reply(if step.kind.is_empty() { &step.id } else { &step.kind }.clone())
    }

    fn object(&mut self, handle: Resource<Step>) -> Result<Option<Resource<Object>>> {
        self.reply(step(self, &handle)?.object.as_ref().map(|_| Resource::new_own(handle.rep())))
    }

    fn drop(&mut self, _: Resource<Step>) -> Result<()> {
        Ok(())
    }
}

impl HostDecision for Guest {
    fn must_precede(&mut self, _: Resource<Decision>, before: Resource<Step>, after: Resource<Step>) -> Result<bool> {
        self.reply(self.draft.precedence.holds(before.rep() as usize, after.rep() as usize))
    }

    fn order(&mut self, _: Resource<Decision>, before: Resource<Step>, after: Resource<Step>) -> Result<()> {
        if self.amend()?.precedence.add(before.rep() as usize, after.rep() as usize).is_ok() {
            return Ok(());
        }
        let (before, after) = (quoted(&step(self, &before)?.id), quoted(&step(self, &after)?.id));
        let cause = format!(
            "it ordered {before} before {after}, which closes a cycle, so deletion could not end; \
             ask `must_precede` first, or use `prefer_order`"
        );
        Err(Fault::new(FailureKind::Deadlock, cause).into())
    }

    fn drain_deadline_seconds(&mut self, _: Resource<Decision>) -> Result<Option<u64>> {
        self.reply(self.draft.deletion.drain_deadline_seconds)
    }

    fn set_drain_deadline_seconds(&mut self, _: Resource<Decision>, seconds: Option<u64>) -> Result<()> {
        // Over a century, and small enough for the host to add to any time.
        let longest = u64::from(u32::MAX);
        self.amend()?.deletion.drain_deadline_seconds = seconds.map(|seconds| seconds.min(longest));
        Ok(())
    }

    fn keep_on_github(&mut self, _: Resource<Decision>) -> Result<bool> {
        self.reply(self.draft.deletion.keep_on_github)
    }

    fn set_keep_on_github(&mut self, _: Resource<Decision>, keep: bool) -> Result<()> {
        self.amend()?.deletion.keep_on_github = keep;
        Ok(())
    }

    fn drop(&mut self, _: Resource<Decision>) -> Result<()> {
        Ok(())
    }
}
