//! An error is told with its causes.

use std::error::Error;

/// The outermost error comes first.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut texts: Vec<_> = chain(error).map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}

pub fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}
