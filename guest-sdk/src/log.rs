//! Writes to the controller's log, with the policy, the hook and the scale set attached.
//!
//! A call that logs more than 64 lines or 16 KiB fails.

use crate::bindings::wit::diagnostics::{Level, log};

/// Logs a detail that is hidden at the controller's usual level.
pub fn debug(message: impl AsRef<str>) {
    log(Level::Debug, message.as_ref());
}

/// Logs something that an operator may want to know.
pub fn info(message: impl AsRef<str>) {
    log(Level::Info, message.as_ref());
}

/// Logs something that an operator should correct.
pub fn warn(message: impl AsRef<str>) {
    log(Level::Warn, message.as_ref());
}
