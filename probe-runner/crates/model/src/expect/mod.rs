//! A run's output must meet expectations, which are checked over all of it in bounded memory.

mod checker;
mod conditions;
mod pattern;
mod search;
mod window;

pub use self::checker::{Checker, Stream};
pub use self::conditions::{Expect, Need};
pub use self::pattern::{Minimums, Pattern};
pub use crate::values::Several;

#[cfg(test)]
mod tests;
