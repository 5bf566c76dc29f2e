//! Loads, sandboxes, chains and checks policies. Internal to Paddock.
