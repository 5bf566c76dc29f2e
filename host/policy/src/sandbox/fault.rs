use wasmtime::Trap;

use crate::limits::{self, size};
use crate::{Failure, FailureKind, Hook, LoadError, printable};

const GUEST_TEXT_BYTES: usize = 400;

/// What went wrong in a call. A host function returns one to end the call.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    kind: FailureKind,
    limit: Option<String>,
    message: String,
}

impl Fault {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, limit: None, message: message.into() }
    }

    fn over(kind: FailureKind, limit: String, remedy: &str) -> Self {
        Self { kind, message: format!("it went over the limit of {limit}; {remedy}"), limit: Some(limit) }
    }

    pub(super) fn memory() -> Self {
        let limit = format!("{} of memory", size(limits::MEMORY_BYTES));
        Self::over(FailureKind::Memory, limit, "look for a collection that grows without end")
    }

    pub(super) fn host_calls() -> Self {
        let limit = format!("{} host calls carrying {}", limits::HOST_CALLS, size(limits::HOST_BYTES));
        Self::over(FailureKind::HostCalls, limit, "read each input once, outside any loop")
    }

    pub(super) fn result_size() -> Self {
        let limit = format!("{} for a result", size(limits::RESULT_BYTES));
        Self::over(FailureKind::ResultSize, limit, "return fewer and shorter values")
    }

    pub(super) fn log_size() -> Self {
        let limit = format!("{} log lines holding {}", limits::LOG_LINES, size(limits::LOG_BYTES));
        Self::over(FailureKind::LogSize, limit, "log less, and not in a loop")
    }

    pub(super) fn panic(message: &str) -> Self {
        let message = printable(message, GUEST_TEXT_BYTES);
        Self::new(FailureKind::Panic, format!("it panicked: {message}; handle this case in the policy"))
    }

    pub(super) fn returned(message: &str) -> Self {
        let message = printable(message, GUEST_TEXT_BYTES);
        Self::new(FailureKind::Error, format!("it returned an error: {message}"))
    }

    /// Explains an error from wasmtime.
    pub(super) fn of(error: &wasmtime::Error) -> Self {
        if let Some(fault) = error.downcast_ref::<Self>() {
            return fault.clone();
        }
        let cause = error.root_cause().to_string();
        match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => {
                Self::over(FailureKind::Fuel, format!("{} fuel", limits::FUEL), "look for a loop that does not end")
            }
            Some(Trap::StackOverflow) => {
                let limit = format!("{} of stack", size(limits::STACK_BYTES));
                Self::over(FailureKind::Stack, limit, "look for recursion that does not end")
            }
            // Rust keeps a second stack at the bottom of memory, and overflows it out of bounds.
            Some(Trap::MemoryOutOfBounds) => Self::new(
                FailureKind::Trap,
                "it reached outside its memory, as a stack overflow does; \
                 look for deep recursion or very large local values",
            ),
            // Wasmtime has no public type for these two.
            None if cause.contains("hostcalls") => Self::result_size(),
            None if cause.contains("resource limit exceeded") => Self::memory(),
            _ => Self::new(
                FailureKind::Trap,
                format!(
                    "it trapped: {}; run this input with `paddock policy run` to find the cause",
                    printable(&cause, GUEST_TEXT_BYTES)
                ),
            ),
        }
    }

    pub(crate) fn into_failure(self, policy: &str, hook: Hook) -> Failure {
        Failure { policy: policy.into(), hook, kind: self.kind, limit: self.limit, message: self.message }
    }

    pub(super) fn into_refusal(self, when: &str) -> LoadError {
        LoadError::new(self.kind, format!("the module failed {when}: {}", self.message))
    }
}
