//! A local control plane with a simulated GitHub and node.
