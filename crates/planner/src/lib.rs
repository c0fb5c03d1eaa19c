//! Rollout steps and replica allocation, as pure functions.
