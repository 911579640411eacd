//! One circuit breaker serves jobs and providers alike. It is a fold over results, in the order of their storing.

mod fold;
mod key;
mod rules;
mod sample;
mod stalls;
mod state;
mod window;

pub use self::fold::{Breaker, Open};
pub use self::key::BreakerKey;
pub use self::rules::{RateRule, Rules};
pub use self::sample::{Effect, Sample};
pub use self::state::{Admission, Change, State, Transition};

#[cfg(test)]
mod tests;
