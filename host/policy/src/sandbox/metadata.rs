use std::borrow::Cow;

use wasmtime::Result;
use wasmtime::component::Resource;

use super::guest::{pairs, stray_handle};
use super::wit::metadata::{Host, HostObject, HostScaleSet, Object, Pairs, ScaleSet};
use super::{Guest, labels};
use crate::{Input, ObjectMetadata, syntax};

impl Host for Guest {
    fn is_reserved(&mut self, key: String) -> Result<bool> {
        self.charge(key.len())?;
        Ok(syntax::is_reserved(&key))
    }

    fn check_label(&mut self, key: String, value: String) -> Result<Result<(), String>> {
        self.charge(key.len() + value.len())?;
        Ok(labels::check_label(&key, &value).map_err(|fault| fault.to_string()))
    }
}

impl HostScaleSet for Guest {
    fn name(&mut self, _: Resource<ScaleSet>) -> Result<String> {
        self.reply(self.input()?.scale_set().name.clone())
    }

    fn namespace(&mut self, _: Resource<ScaleSet>) -> Result<String> {
        self.reply(self.input()?.scale_set().namespace.clone())
    }

    fn labels(&mut self, _: Resource<ScaleSet>) -> Result<Pairs> {
        self.reply(pairs(&self.input()?.scale_set().labels))
    }

    fn annotations(&mut self, _: Resource<ScaleSet>) -> Result<Pairs> {
        self.reply(pairs(&self.input()?.scale_set().annotations))
    }

    fn namespace_labels(&mut self, _: Resource<ScaleSet>) -> Result<Option<Pairs>> {
        self.reply(self.input()?.scale_set().namespace_labels.as_ref().map(pairs))
    }

    fn github_name(&mut self, _: Resource<ScaleSet>) -> Result<String> {
        let set = self.input()?.scale_set();
        self.reply(if set.github_name.is_empty() { &set.name } else { &set.github_name }.clone())
    }

    fn github_host(&mut self, _: Resource<ScaleSet>) -> Result<String> {
        self.reply(self.input()?.scale_set().scope.host.clone())
    }

    fn enterprise(&mut self, _: Resource<ScaleSet>) -> Result<Option<String>> {
        self.reply(self.input()?.scale_set().scope.enterprise.clone())
    }

    fn organization(&mut self, _: Resource<ScaleSet>) -> Result<Option<String>> {
        self.reply(self.input()?.scale_set().scope.organization.clone())
    }

    fn repository(&mut self, _: Resource<ScaleSet>) -> Result<Option<String>> {
        self.reply(self.input()?.scale_set().scope.repository.clone())
    }

    fn runner_group(&mut self, _: Resource<ScaleSet>) -> Result<Option<String>> {
        self.reply(self.input()?.scale_set().scope.runner_group.clone())
    }

    fn drop(&mut self, _: Resource<ScaleSet>) -> Result<()> {
        Ok(())
    }
}

/// An object's handle is the position of its deletion step or of its changed reference.
fn object<'a>(guest: &'a Guest, handle: &Resource<Object>) -> Result<Cow<'a, ObjectMetadata>> {
    let position = handle.rep() as usize;
    let object = match guest.input()? {
        Input::Deletion(input) => input.steps.get(position).and_then(|step| step.object.as_ref()).map(Cow::Borrowed),
        Input::Rollout(input) => input
            .changes
            .references
            .iter()
            .nth(position)
            .cloned()
            .map(|to| Cow::Owned(ObjectMetadata { kind: to.kind, name: to.name, ..ObjectMetadata::default() })),
        _ => None,
    };
    object.ok_or_else(stray_handle)
}

impl HostObject for Guest {
    fn kind(&mut self, handle: Resource<Object>) -> Result<String> {
        self.reply(object(self, &handle)?.kind.clone())
    }

    fn name(&mut self, handle: Resource<Object>) -> Result<String> {
        self.reply(object(self, &handle)?.name.clone())
    }

    fn labels(&mut self, handle: Resource<Object>) -> Result<Pairs> {
        self.reply(pairs(&object(self, &handle)?.labels))
    }

    fn annotations(&mut self, handle: Resource<Object>) -> Result<Pairs> {
        self.reply(pairs(&object(self, &handle)?.annotations))
    }

    fn drop(&mut self, _: Resource<Object>) -> Result<()> {
        Ok(())
    }
}
