//! Scenarios that run on the local control plane and on kind.
