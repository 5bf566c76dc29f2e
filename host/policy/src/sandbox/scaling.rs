use wasmtime::Result;
use wasmtime::component::Resource;

use super::Guest;
use super::calendar::decided_time;
use super::guest::stray_handle;
use super::wit::scaling_types::{Decision, Host, HostDecision, HostRequest, Request, ScaleSet};
use crate::{Input, ScalingInput};

/// For `minRunners` and `maxRunners` alone.
fn limits(guest: &Guest) -> Result<&ScalingInput> {
    match guest.input()? {
        Input::Scaling(input) => Ok(input),
        _ => Err(stray_handle()),
    }
}

/// For all else, which changes far more often.
fn moment(guest: &mut Guest) -> Result<&ScalingInput> {
    guest.draft.is_of_the_moment = true;
    limits(guest)
}

impl Host for Guest {}

impl HostRequest for Guest {
    fn scale_set(&mut self, _: Resource<Request>) -> Result<Resource<ScaleSet>> {
        self.reply(Resource::new_own(0))
    }

    fn now(&mut self, _: Resource<Request>) -> Result<i64> {
        let value = moment(self)?.now.as_second();
        self.reply(value)
    }

    fn assigned_jobs(&mut self, _: Resource<Request>) -> Result<u32> {
        let value = moment(self)?.assigned_jobs;
        self.reply(value)
    }

    fn running_jobs(&mut self, _: Resource<Request>) -> Result<u32> {
        let value = moment(self)?.running_jobs;
        self.reply(value)
    }

    fn min_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(limits(self)?.min_runners)
    }

    fn max_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(limits(self)?.max_runners)
    }

    fn starting_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        let value = moment(self)?.runners.starting;
        self.reply(value)
    }

    fn idle_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        let value = moment(self)?.runners.idle;
        self.reply(value)
    }

    fn busy_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        let value = moment(self)?.runners.busy;
        self.reply(value)
    }

    fn drop(&mut self, _: Resource<Request>) -> Result<()> {
        Ok(())
    }
}

impl HostDecision for Guest {
    fn spare_runners(&mut self, _: Resource<Decision>) -> Result<u32> {
        self.reply(self.draft.scaling.spare_runners)
    }

    fn set_spare_runners(&mut self, _: Resource<Decision>, runners: u32) -> Result<()> {
        self.amend()?.scaling.spare_runners = runners;
        Ok(())
    }

    fn capacity(&mut self, _: Resource<Decision>) -> Result<u32> {
        self.reply(self.draft.scaling.capacity)
    }

    fn set_capacity(&mut self, _: Resource<Decision>, jobs: u32) -> Result<()> {
        self.amend()?.scaling.capacity = jobs;
        Ok(())
    }

    fn ask_again_at(&mut self, _: Resource<Decision>, time: i64) -> Result<()> {
        let time = decided_time(time)?;
        let earliest = &mut self.amend()?.scaling.ask_again_at;
        *earliest = Some(earliest.map_or(time, |earliest| earliest.min(time)));
        Ok(())
    }

    fn drop(&mut self, _: Resource<Decision>) -> Result<()> {
        Ok(())
    }
}
