//! A slip of the hand is answered with the nearest name.

/// A name must be more alike than this, on a scale from 0 to 1.
const LEAST_LIKENESS: f64 = 0.84;

/// Gives a clause to end a message with, which is empty if no name is near.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match closest(typed, known) {
        Some(name) => format!("; did you mean `{name}`?"),
        None => String::new(),
    }
}

pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    known
        .into_iter()
        .filter(|name| likeness(name) > LEAST_LIKENESS)
        .max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}
