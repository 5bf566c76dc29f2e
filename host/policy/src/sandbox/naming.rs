use wasmtime::Result;
use wasmtime::component::Resource;

use super::guest::stray_handle;
use super::wit::naming_types::{Decision, Host, HostDecision, HostRequest, Request, ScaleSet};
use super::{Fault, Guest};
use crate::printable::quoted;
use crate::{FailureKind, Input, NamingInput, syntax};

fn input(guest: &Guest) -> Result<&NamingInput> {
    match guest.input()? {
        Input::Naming(input) => Ok(input),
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

    fn drop(&mut self, _: Resource<Request>) -> Result<()> {
        Ok(())
    }
}

impl HostDecision for Guest {
    fn name(&mut self, _: Resource<Decision>) -> Result<String> {
        self.reply(self.draft.naming.name.clone())
    }

    fn set_name(&mut self, _: Resource<Decision>, name: String) -> Result<()> {
        if !syntax::is_subdomain(&name) {
            let (name, rule) = (quoted(&name), syntax::SUBDOMAIN_RULE);
            let cause = format!("it chose the name {name}, which Kubernetes refuses; use {rule}");
            return Err(Fault::new(FailureKind::InvalidName, cause).into());
        }
        self.amend()?.naming.name = name;
        Ok(())
    }

    fn drop(&mut self, _: Resource<Decision>) -> Result<()> {
        Ok(())
    }
}
