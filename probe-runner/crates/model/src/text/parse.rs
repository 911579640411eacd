//! Numbers and names are read as people write them.

/// Reads a decimal number, in which commas may group thousands. A decimal comma is not guessed at.
pub fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    let whole_part = text.split('.').next()?;
    let mut after_commas = whole_part.split(',').skip(1);
    if after_commas.any(|digits| digits.len() != 3) {
        return None;
    }
    let value: f64 = text.replace(',', "").parse().ok()?;
    value.is_finite().then_some(value)
}

/// Reads `80000`, `80,000`, `80k` or `1.5M`.
pub fn count(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let count = if let Some(thousands) = text.strip_suffix('k') {
        number(thousands)? * 1e3
    } else if let Some(millions) = text.strip_suffix('m') {
        number(millions)? * 1e6
    } else if text.contains('.') {
        // "80.000" may mean eighty thousand.
        return None;
    } else {
        number(&text)?
    };
    if count < 0.0 {
        return None;
    }
    #[expect(clippy::cast_sign_loss, reason = "it is not negative")]
    Some(count.round() as u64)
}

/// Drops case, spaces and punctuation, for loose comparison.
pub fn letters(text: &str) -> String {
    text.chars()
        .filter(|letter| letter.is_alphanumeric())
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

/// Gives the lower-case words of `rate_limit`, `RateLimit` or "rate limit". Each letter outside ASCII is a word.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut previous = ' ';
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied().unwrap_or(' ');
        if letter.is_alphanumeric() {
            let lower = letter.to_ascii_lowercase();
            match words.last_mut() {
                Some(word) if continues_word(previous, letter, next) => word.push(lower),
                _ => words.push(lower.to_string()),
            }
        }
        previous = letter;
    }
    words
}

/// In `APIKey` the `P` continues a word, and the `K` starts one.
fn continues_word(previous: char, letter: char, next: char) -> bool {
    let is_in_acronym = previous.is_ascii_uppercase() && !next.is_ascii_lowercase();
    let is_initial = letter.is_ascii_uppercase() && !is_in_acronym;
    previous.is_ascii_alphanumeric() && letter.is_ascii() && !is_initial
}
