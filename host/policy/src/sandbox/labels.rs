use wasmtime::Result;
use wasmtime::component::Resource;

use super::guest::{pairs, stray_handle};
use super::wit::labels_types::{Decision, Host, HostDecision, HostJob, HostRequest, Job, Pairs, Request, ScaleSet};
use super::{Fault, Guest};
use crate::printable::quoted;
use crate::{FailureKind, Input, LabelsInput, limits, syntax};

fn input(guest: &Guest) -> Result<&LabelsInput> {
    match guest.input()? {
        Input::Labels(input) => Ok(input),
        _ => Err(stray_handle()),
    }
}

impl Host for Guest {}

impl HostRequest for Guest {
    fn scale_set(&mut self, _: Resource<Request>) -> Result<Resource<ScaleSet>> {
        self.reply(Resource::new_own(0))
    }

    fn child(&mut self, _: Resource<Request>) -> Result<String> {
        self.reply(input(self)?.child.as_str().to_owned())
    }

    fn job(&mut self, _: Resource<Request>) -> Result<Option<Resource<Job>>> {
        self.reply(input(self)?.job.as_ref().map(|_| Resource::new_own(0)))
    }

    fn drop(&mut self, _: Resource<Request>) -> Result<()> {
        Ok(())
    }
}

fn job(guest: &Guest) -> Result<&crate::Job> {
    input(guest)?.job.as_ref().ok_or_else(stray_handle)
}

impl HostJob for Guest {
    fn repository(&mut self, _: Resource<Job>) -> Result<String> {
        self.reply(job(self)?.repository.clone())
    }

    fn workflow_ref(&mut self, _: Resource<Job>) -> Result<String> {
        self.reply(job(self)?.workflow_ref.clone())
    }

    fn display_name(&mut self, _: Resource<Job>) -> Result<String> {
        self.reply(job(self)?.display_name.clone())
    }

    fn event(&mut self, _: Resource<Job>) -> Result<String> {
        self.reply(job(self)?.event.clone())
    }

    fn run_id(&mut self, _: Resource<Job>) -> Result<u64> {
        self.reply(job(self)?.run_id)
    }

    fn drop(&mut self, _: Resource<Job>) -> Result<()> {
        Ok(())
    }
}

impl HostDecision for Guest {
    fn labels(&mut self, _: Resource<Decision>) -> Result<Pairs> {
        self.reply(pairs(&self.draft.labels.labels))
    }

    fn set_label(&mut self, _: Resource<Decision>, key: String, value: String) -> Result<()> {
        self.charge(key.len() + value.len())?;
        check_label(&key, &value)?;
        self.draft.labels.labels.insert(key, value);
        check_size(self)
    }

    fn remove_label(&mut self, _: Resource<Decision>, key: String) -> Result<()> {
        self.charge(key.len())?;
        self.draft.labels.labels.remove(&key);
        Ok(())
    }

    fn annotations(&mut self, _: Resource<Decision>) -> Result<Pairs> {
        self.reply(pairs(&self.draft.labels.annotations))
    }

    fn set_annotation(&mut self, _: Resource<Decision>, key: String, value: String) -> Result<()> {
        self.charge(key.len() + value.len())?;
        check_key("annotation", &key)?;
        self.draft.labels.annotations.insert(key, value);
        check_size(self)
    }

    fn remove_annotation(&mut self, _: Resource<Decision>, key: String) -> Result<()> {
        self.charge(key.len())?;
        self.draft.labels.annotations.remove(&key);
        Ok(())
    }

    fn drop(&mut self, _: Resource<Decision>) -> Result<()> {
        Ok(())
    }
}

pub(super) fn check_label(key: &str, value: &str) -> Result<(), Fault> {
    check_key("label", key)?;
    if syntax::is_label_value(value) {
        return Ok(());
    }
    let (key, value, rule) = (quoted(key), quoted(value), syntax::VALUE_RULE);
    let cause = format!("the label {key} cannot have the value {value}; use {rule}");
    Err(Fault::new(FailureKind::InvalidLabel, cause))
}

fn check_key(what: &str, key: &str) -> Result<(), Fault> {
    let shown = quoted(key);
    if syntax::is_reserved(key) {
        let cause = format!("the {what} {shown} is Paddock's own; use a key under your own domain");
        Err(Fault::new(FailureKind::ReservedKey, cause))
    } else if syntax::is_key(key) {
        Ok(())
    } else {
        let cause = format!("{shown} is not a valid {what} key; use {}", syntax::KEY_RULE);
        Err(Fault::new(FailureKind::InvalidLabel, cause))
    }
}

fn check_size(guest: &Guest) -> Result<()> {
    let decision = &guest.draft.labels;
    let entries = decision.labels.iter().chain(&decision.annotations);
    // The allowance for each entry also bounds their number, and so the work of this sum.
    let bytes: usize = entries.map(|(key, value)| key.len() + value.len() + 32).sum();
    if bytes > limits::RESULT_BYTES { Err(Fault::result_size().into()) } else { Ok(()) }
}
