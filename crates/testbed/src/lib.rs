//! A local control plane with simulated kubelets.
