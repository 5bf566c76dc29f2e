use std::sync::Arc;

use wasmtime::{ResourceLimiter, Result};

use super::Fault;
use super::diagnostics::Line;
use crate::draft::Draft;
use crate::{Input, Metadata, limits};

const TABLE_ELEMENTS: usize = 20_000;

/// The host's state for one call.
#[derive(Default)]
pub(super) struct Guest {
    /// `None` while a module is being checked, when the guest has no handle to ask with.
    input: Option<Arc<Input>>,
    pub(super) draft: Draft,
    pub(super) logs: Vec<Line>,
    pub(super) log_bytes: usize,
    pub(super) memory_bytes: usize,
    table_elements: usize,
    host_calls: usize,
    host_bytes: usize,
}

impl Guest {
    pub(super) fn asked(input: Arc<Input>, draft: Draft) -> Self {
        Self { input: Some(input), draft, ..Self::default() }
    }

    /// Pays for one host call that carries this many bytes.
    pub(super) fn charge(&mut self, bytes: usize) -> Result<()> {
        self.host_calls += 1;
        self.host_bytes += bytes;
        if self.host_calls > limits::HOST_CALLS || self.host_bytes > limits::HOST_BYTES {
            return Err(Fault::host_calls().into());
        }
        Ok(())
    }

    pub(super) fn input(&self) -> Result<&Input> {
        self.input.as_deref().ok_or_else(stray_handle)
    }

    /// Answers a host call, and pays for it.
    pub(super) fn reply<T: Reply>(&mut self, value: T) -> Result<T> {
        self.charge(value.bytes())?;
        Ok(value)
    }

    /// Pays for a host call that changes the decision.
    pub(super) fn amend(&mut self) -> Result<&mut Draft> {
        self.charge(0)?;
        Ok(&mut self.draft)
    }
}

/// Wasmtime checks handles and their types, so this would be a bug in the host.
pub(super) fn stray_handle() -> wasmtime::Error {
    wasmtime::format_err!("a handle does not belong to this call")
}

pub(super) fn pairs(metadata: &Metadata) -> Vec<(String, String)> {
    metadata.clone().into_iter().collect()
}

/// A value for the guest, with what it costs to copy.
pub(super) trait Reply {
    fn bytes(&self) -> usize {
        size_of_val(self)
    }
}

impl Reply for bool {}
impl Reply for u32 {}
impl Reply for u64 {}
impl Reply for i64 {}
impl<T> Reply for wasmtime::component::Resource<T> {}

impl Reply for String {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.len()
    }
}

impl Reply for (String, String) {
    fn bytes(&self) -> usize {
        self.0.bytes() + self.1.bytes()
    }
}

impl<T: Reply> Reply for Option<T> {
    fn bytes(&self) -> usize {
        self.as_ref().map_or(0, T::bytes)
    }
}

impl<T: Reply> Reply for Vec<T> {
    fn bytes(&self) -> usize {
        self.iter().map(T::bytes).sum()
    }
}

/// Wasmtime's own limiter bounds each memory apart; this one bounds their sum. It traps where
/// that one would return -1, so that the failure names the limit.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        grow(&mut self.memory_bytes, desired.saturating_sub(current), limits::MEMORY_BYTES)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        grow(&mut self.table_elements, desired.saturating_sub(current), TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        16
    }

    fn tables(&self) -> usize {
        8
    }

    fn memories(&self) -> usize {
        4
    }
}

fn grow(used: &mut usize, more: usize, limit: usize) -> Result<bool> {
    *used = used.checked_add(more).filter(|total| *total <= limit).ok_or_else(Fault::memory)?;
    Ok(true)
}
