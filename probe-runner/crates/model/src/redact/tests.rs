use proptest::prelude::*;

use super::Redactor;

fn redactor(secrets: &[&str]) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.extend(secrets);
    redactor
}

#[test]
fn encoded_and_overlapping_secrets_are_masked() {
    let redactor = redactor(&["sk/a+b=", "abcdef", "defghi"]);
    assert_eq!(
        redactor.text(r"sk/a+b= sk%2Fa%2Bb%3D sk\/a+b= abcdefghi."),
        "[redacted] [redacted] [redacted] [redacted]."
    );
}

#[test]
fn a_shells_quoting_hides_nothing() {
    let redactor = redactor(&["it's a pw", "pässwort"]);
    assert_eq!(
        redactor.text(r#"'it'"'"'s a pw' $'p\303\244sswort'"#),
        "'[redacted]' $'[redacted]'"
    );
}

#[test]
fn no_cut_shows_part_of_a_secret() {
    let redactor = redactor(&["SECRET"]);
    let text = b"aa SECRET bb SECRET";
    for start in 0..text.len() {
        for end in start..=text.len() {
            let shown = redactor.part(text, start..end);
            assert!(!shown.contains(char::is_uppercase), "{shown}");
        }
    }
}

#[test]
fn debugging_shows_no_secret() {
    assert_eq!(format!("{:?}", redactor(&["sk-1234"])), "Redactor(..)");
}

#[derive(Clone, Copy, Debug)]
enum Escaping {
    Url,
    Html,
    Utf16,
    None,
}

impl Escaping {
    const ALL: &[Self] = &[Self::Url, Self::Html, Self::Utf16, Self::None];

    fn spell(self, letter: char) -> String {
        let plain = letter.to_string();
        if letter.is_ascii_alphanumeric() {
            return plain;
        }
        let escapes: Vec<_> = match self {
            Self::Url => plain.bytes().map(|byte| format!("%{byte:02x}")).collect(),
            Self::Html => vec![format!("&#{};", u32::from(letter))],
            Self::Utf16 => plain
                .encode_utf16()
                .map(|unit| format!("\\u{unit:04X}"))
                .collect(),
            Self::None => vec![plain],
        };
        escapes.concat()
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(256))]

    #[test]
    fn a_secret_is_masked_however_its_letters_are_escaped(
        secret in "[A-Z]{2}[ -~é汉😀]{0,12}[A-Z]{2}",
        escaping in prop::sample::select(Escaping::ALL),
        in_json: bool,
    ) {
        let echo: String = secret.chars().map(|letter| escaping.spell(letter)).collect();
        let quoted = if in_json {
            serde_json::json!(echo).to_string()
        } else {
            format!("\"{echo}\"")
        };
        prop_assert_eq!(redactor(&[&secret]).text(&quoted), "\"[redacted]\"");
    }
}
