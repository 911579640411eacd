//! Hermes reads `.env` in two ways. The one for a built-in provider's key and address takes a comment for part of the value.

use std::sync::LazyLock;

use regex::Regex;
use warden::files;

use super::flaw::Flaw;
use crate::profile::{ENV_FILE, Profile};

static COMMENTED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[A-Z0-9_]+_(?:API_KEY|BASE_URL)";
    let value = r#"(?:"[^"\n]*"|'[^'\n]*'|[^ \t\n"']+)"#;
    Regex::new(&format!(
        r"(?m)^[ \t]*(?:export )?({name})[ \t]*=[ \t]*{value}[ \t]+#"
    ))
    .expect("the pattern is fixed")
});

pub fn flaws(profile: &Profile) -> Vec<Flaw> {
    let text =
        files::read_regular_text(&profile.folder.join(ENV_FILE), files::MIB).unwrap_or_default();
    commented_variables(&text)
        .map(|name| Flaw {
            setting: name.to_owned(),
            problem: "Hermes may send the comment on this line as part of the value, though our probes do not".to_owned(),
            fix: "in .env, give the comment a line of its own".to_owned(),
        })
        .collect()
}

fn commented_variables(text: &str) -> impl Iterator<Item = &str> {
    COMMENTED
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_after_a_key_or_an_address_counts() {
        let text = "A_API_KEY=k # mine\nexport B_BASE_URL='u' #\nC_API_KEY=k#1\nD_API_KEY=\"k # 1\"\n# E_API_KEY=k # old\nF=1 # x";
        assert_eq!(
            commented_variables(text).collect::<Vec<_>>(),
            ["A_API_KEY", "B_BASE_URL"]
        );
    }
}
