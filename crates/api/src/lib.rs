//! The kinds that tidegate serves: types, defaults, validation and CRDs.
