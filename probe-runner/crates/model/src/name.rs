//! Probes and jobs share one set of names.

use crate::text::cut;

const LONGEST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} cannot be a name: use up to {LONGEST} bytes, with no `/`, control character or leading `-`"
)]
pub struct NameError(String);

/// A name must fit on one line and not look like an option, and `/` is kept for the breakers of providers.
pub fn check_name(name: &str) -> Result<(), NameError> {
    let fits = !name.trim().is_empty()
        && name.len() <= LONGEST
        && !name.starts_with('-')
        && !name.contains(|letter: char| letter == '/' || letter.is_control());
    if fits {
        Ok(())
    } else {
        Err(NameError(name.to_owned()))
    }
}

/// Makes a name of text that comes from elsewhere.
pub fn nearest_to(text: &str) -> String {
    let allowed = text.replace('/', ":").replace(char::is_control, " ");
    let name = cut::first_bytes(allowed.trim_start_matches(['-', ' ']), LONGEST).trim();
    if name.is_empty() {
        "unnamed".to_owned()
    } else {
        name.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(128))]

        #[test]
        fn any_text_gives_a_name(text in "[-/ \n\ta中]{0,120}") {
            prop_assert_eq!(check_name(&nearest_to(&text)), Ok(()));
        }
    }
}
