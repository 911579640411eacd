//! A slip of the hand is answered with the nearest name.

pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(typed, known).map_or(String::new(), |known| format!("; did you mean `{known}`?"))
}

pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|known| {
        (
            strsim::jaro_winkler(&typed.to_lowercase(), &known.to_lowercase()),
            known,
        )
    });
    scored
        .filter(|(score, _)| *score > 0.84)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, known)| known)
}
