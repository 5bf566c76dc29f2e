//! Decides what to do for a scale set. Internal to Paddock.
