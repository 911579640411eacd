//! A test that loops over a table says which of its cases failed.

use std::fmt::Debug;

/// The harness shows what a test printed only if it fails, and the last case named is the cause.
pub fn name_case(case: impl Debug) {
    println!("case: {case:?}");
}
