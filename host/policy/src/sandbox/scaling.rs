use wasmtime::Result;
use wasmtime::component::Resource;

use super::Guest;
use super::calendar::decided_time;
use super::guest::stray_handle;
use super::wit::scaling_types::{Decision, Host, HostDecision, HostRequest, Request, ScaleSet};
use crate::{Input, ScalingInput};

fn input(guest: &Guest) -> Result<&ScalingInput> {
    match guest.input()? {
        Input::Scaling(input) => Ok(input),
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

    fn assigned_jobs(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.assigned_jobs)
    }

    fn running_jobs(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.running_jobs)
    }

    fn min_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.min_runners)
    }

    fn max_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.max_runners)
    }

    fn starting_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.runners.starting)
    }

    fn idle_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.runners.idle)
    }

    fn busy_runners(&mut self, _: Resource<Request>) -> Result<u32> {
        self.reply(input(self)?.runners.busy)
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
