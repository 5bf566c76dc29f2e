//! Watches, listeners and the executor. Internal to Paddock.
