//! The manual and the examples stay true.
