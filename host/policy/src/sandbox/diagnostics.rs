use wasmtime::Result;

use super::wit::diagnostics::{Host, Level};
use super::{Fault, Guest};
use crate::{Input, LogLine, limits, printable};

/// A line that a guest logged.
pub(crate) struct Line {
    level: Level,
    message: String,
}

impl Line {
    /// Writes the line to the process's log.
    pub(crate) fn emit(self, policy: &str, input: &Input) -> LogLine {
        let Self { level, message } = self;
        let set = input.scale_set();
        let (hook, namespace, name) = (input.hook().as_str(), &set.namespace, &set.name);
        let level = match level {
            Level::Debug => {
                tracing::debug!(policy, hook, namespace, name, "{message}");
                "debug"
            }
            Level::Info => {
                tracing::info!(policy, hook, namespace, name, "{message}");
                "info"
            }
            Level::Warn => {
                tracing::warn!(policy, hook, namespace, name, "{message}");
                "warn"
            }
        };
        LogLine { policy: policy.into(), level: level.into(), message }
    }
}

impl Host for Guest {
    fn log(&mut self, level: Level, message: String) -> Result<()> {
        let message = printable(&message, 2 * limits::LOG_BYTES);
        self.log_bytes += message.len();
        if self.logs.len() == limits::LOG_LINES || self.log_bytes > limits::LOG_BYTES {
            return Err(Fault::log_size().into());
        }
        self.logs.push(Line { level, message });
        Ok(())
    }

    fn abort(&mut self, message: String) -> Result<()> {
        Err(Fault::panic(&message).into())
    }
}
