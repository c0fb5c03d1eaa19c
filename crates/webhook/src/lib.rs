//! Admission, and the certificates that it is served with.
