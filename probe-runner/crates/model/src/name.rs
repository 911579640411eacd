//! Probes and jobs share one set of names.

/// A name must fit on one line and not look like an option, and `/` is kept for the breakers of providers.
pub fn check_name(name: &str) -> Result<(), String> {
    let fits = !name.trim().is_empty()
        && name.len() <= 200
        && !name.starts_with('-')
        && !name.contains(|letter: char| letter == '/' || letter.is_control());
    fits.then_some(()).ok_or_else(|| {
        format!("{name:?} cannot be a name: use up to 200 bytes, with no `/`, control character or leading `-`")
    })
}
