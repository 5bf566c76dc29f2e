//! End-to-end scenarios against the built binary.
