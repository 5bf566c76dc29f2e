use wasmtime::Result;
use wasmtime::component::Resource;

use super::calendar::decided_time;
use super::guest::stray_handle;
use super::wit::rollout_types::{Decision, Host, HostDecision, HostRequest, Object, Request, ScaleSet};
use super::{Fault, Guest};
use crate::{FailureKind, Input, RolloutAction, RolloutInput, Timestamp};

fn input(guest: &Guest) -> Result<&RolloutInput> {
    match guest.input()? {
        Input::Rollout(input) => Ok(input),
        _ => Err(stray_handle()),
    }
}

impl Host for Guest {}

impl HostRequest for Guest {
    fn scale_set(&mut self, _: Resource<Request>) -> Result<Resource<ScaleSet>> {
        self.reply(Resource::new_own(0))
    }

    fn now(&mut self, _: Resource<Request>) -> Result<i64> {
        self.reply(input(self)?.now.as_second())
    }

    fn changes(&mut self, _: Resource<Request>) -> Result<Vec<String>> {
        let changes = &input(self)?.changes;
        let all = [
            ("template", changes.template),
            ("labels", !changes.labels.is_empty()),
            ("annotations", !changes.annotations.is_empty()),
            ("limits", changes.limits),
            ("credentials", changes.credentials),
            ("proxy", changes.proxy),
            ("ca", changes.ca),
            ("references", !changes.references.is_empty()),
        ];
        self.reply(all.into_iter().filter(|(_, changed)| *changed).map(|(name, _)| name.to_owned()).collect())
    }

    fn changed_labels(&mut self, _: Resource<Request>) -> Result<Vec<String>> {
        self.reply(input(self)?.changes.labels.iter().cloned().collect())
    }

    fn changed_annotations(&mut self, _: Resource<Request>) -> Result<Vec<String>> {
        self.reply(input(self)?.changes.annotations.iter().cloned().collect())
    }

    fn changed_references(&mut self, _: Resource<Request>) -> Result<Vec<Resource<Object>>> {
        let count = u32::try_from(input(self)?.changes.references.len())?;
        self.reply((0..count).map(Resource::new_own).collect())
    }

    fn drop(&mut self, _: Resource<Request>) -> Result<()> {
        Ok(())
    }
}

impl HostDecision for Guest {
    fn action(&mut self, _: Resource<Decision>) -> Result<String> {
        self.reply(self.draft.rollout.action.as_str().to_owned())
    }

    fn do_nothing(&mut self, _: Resource<Decision>) -> Result<()> {
        self.amend()?.rollout.action = RolloutAction::Nothing;
        Ok(())
    }

    fn patch(&mut self, _: Resource<Decision>) -> Result<()> {
        self.amend()?.rollout.action = RolloutAction::Patch;
        Ok(())
    }

    fn replace(&mut self, _: Resource<Decision>) -> Result<()> {
        self.amend()?.rollout.action = RolloutAction::Replace;
        Ok(())
    }

    fn batch_size(&mut self, _: Resource<Decision>) -> Result<Option<u32>> {
        self.reply(self.draft.rollout.batch_size)
    }

    fn set_batch_size(&mut self, _: Resource<Decision>, runners: Option<u32>) -> Result<()> {
        if runners == Some(0) {
            let cause = "it set a batch size of 0, so the rollout would never end; use 1 or more, or wait until a time";
            return Err(Fault::new(FailureKind::InvalidDecision, cause).into());
        }
        self.amend()?.rollout.batch_size = runners;
        Ok(())
    }

    fn reconnect(&mut self, _: Resource<Decision>) -> Result<bool> {
        self.reply(self.draft.rollout.reconnect)
    }

    fn set_reconnect(&mut self, _: Resource<Decision>, reconnect: bool) -> Result<()> {
        self.amend()?.rollout.reconnect = reconnect;
        Ok(())
    }

    fn wait_until(&mut self, _: Resource<Decision>) -> Result<Option<i64>> {
        self.reply(self.draft.rollout.wait_until.map(Timestamp::as_second))
    }

    fn set_wait_until(&mut self, _: Resource<Decision>, time: Option<i64>) -> Result<()> {
        self.amend()?.rollout.wait_until = time.map(decided_time).transpose()?;
        Ok(())
    }

    fn drop(&mut self, _: Resource<Decision>) -> Result<()> {
        Ok(())
    }
}
