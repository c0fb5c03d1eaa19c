//! Observe, plan, act, report: one loop for every kind.
