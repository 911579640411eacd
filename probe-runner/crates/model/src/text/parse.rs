//! Numbers and names are read as people write them.

/// A decimal number, in which commas may group thousands. A decimal comma is not guessed at.
pub fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    let grouped = text
        .split('.')
        .next()?
        .split(',')
        .skip(1)
        .all(|digits| digits.len() == 3);
    text.replace(',', "")
        .parse()
        .ok()
        .filter(|value: &f64| grouped && value.is_finite())
}

/// Text without case, spaces or punctuation, for loose comparison.
pub fn letters(text: &str) -> String {
    text.chars()
        .filter(|letter| letter.is_alphanumeric())
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}

/// The lower-case words of `rate_limit`, `RateLimit` or "rate limit". Each letter outside ASCII is a word.
pub fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    let mut words = Vec::<String>::new();
    for (index, letter) in letters
        .iter()
        .enumerate()
        .filter(|(_, letter)| letter.is_alphanumeric())
    {
        let previous = index.checked_sub(1).map_or(' ', |index| letters[index]);
        let next = letters.get(index + 1).copied().unwrap_or(' ');
        let starts_a_hump = letter.is_ascii_uppercase()
            && (!previous.is_ascii_uppercase() || next.is_ascii_lowercase());
        let continues = previous.is_ascii_alphanumeric() && letter.is_ascii() && !starts_a_hump;
        match words.last_mut() {
            Some(word) if continues => word.push(letter.to_ascii_lowercase()),
            _ => words.push(letter.to_ascii_lowercase().to_string()),
        }
    }
    words
}

/// Reads `80000`, `80,000`, `80k` or `1.5M`.
pub fn count(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let scaled = [('k', 1e3), ('m', 1e6)]
        .into_iter()
        .find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (digits, scale) = scaled.unwrap_or((&text, 1.0));
    let count = number(digits)? * scale;
    // "80.000" may mean eighty thousand.
    (count >= 0.0 && (scaled.is_some() || !digits.contains('.'))).then_some(count.round() as u64)
}
