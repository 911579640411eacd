//! A value's name may say that it is a secret.

use crate::text::parse;

/// A shorter value is more likely a setting, unless its name leaves no doubt.
pub const SHORTEST_GUESS: usize = 8;

/// These count anywhere in a name, since people write `APIKEY` and `PGPASSWORD`.
const SECRET_STEMS: &[&str] = &[
    "key",
    "token",
    "secret",
    "passw",
    "passphrase",
    "auth",
    "cookie",
    "credential",
    "webhook",
    "signature",
];
const SECRET_WORDS: &[&str] = &[
    "pat", "jwt", "salt", "sig", "sign", "sid", "bearer", "cred", "creds",
];
/// A name with a word that ends in one of these holds a password, however short.
const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "pass", "pwd", "psw"];
const PASSWORD_WORDS: &[&str] = &["pw", "pin"];
/// A name that ends in one of these holds a secret even if it is short, unless it is a plain word.
const KEY_ENDINGS: &[&str] = &["secret", "token", "key", "apikey"];
const INNOCENT_WORDS: &[&str] = &[
    "author",
    "authors",
    "authority",
    "xauthority",
    "keyboard",
    "keymap",
    "keycloak",
    "monkey",
    "tokenizer",
    "tokenizers",
    "bypass",
    "compass",
    "oldpwd",
];
/// A name that ends in one of these says something about a secret, and does not hold it.
const DESCRIPTIVE_ENDINGS: &[&str] = &[
    "file",
    "dir",
    "sock",
    "expires",
    "expiry",
    "ttl",
    "timeout",
    "limit",
    "length",
    "type",
    "method",
    "mode",
    "enabled",
    "host",
    "port",
    "error",
    "exception",
];
const SETTINGS: &[&str] = &[
    "true", "false", "null", "none", "auto", "default", "enabled", "disabled", "required",
    "optional",
];
/// The values of these `${VAR}`s are shown.
const HARMLESS_NAMES: &[&str] = &[
    "STAGE",
    "ENV",
    "ENVIRONMENT",
    "APP_ENV",
    "NODE_ENV",
    "REGION",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "ZONE",
    "CLUSTER",
    "NAMESPACE",
    "VERSION",
    "APP_VERSION",
    "BRANCH",
    "MODEL",
    "HOST",
    "HOSTNAME",
    "PORT",
    "HOME",
    "PATH",
    "PWD",
    "TMPDIR",
    "LANG",
    "TZ",
    "LOG_LEVEL",
];

pub fn is_harmless(variable: &str) -> bool {
    HARMLESS_NAMES.contains(&variable)
}

pub fn is_secret(name: &str, value: &str) -> bool {
    if is_harmless(name) || is_setting(value) {
        return false;
    }
    let name = Name::of(name);
    if name.only_describes(value) {
        return false;
    }
    if name.says_password() || name.says_key(value) {
        return true;
    }
    name.hints_at_secret() && value.len() >= SHORTEST_GUESS && !name.is_of_plain_address(value)
}

pub fn is_setting(value: &str) -> bool {
    let is_date = value.contains('-') && value.parse::<jiff::civil::Date>().is_ok();
    is_date
        || SETTINGS
            .iter()
            .any(|setting| value.eq_ignore_ascii_case(setting))
}

struct Name {
    words: Vec<String>,
}

impl Name {
    fn of(name: &str) -> Self {
        Self {
            words: parse::words(name),
        }
    }

    fn last_word(&self) -> &str {
        self.words.last().map_or("", String::as_str)
    }

    fn telling_words(&self) -> impl Iterator<Item = &str> {
        self.words
            .iter()
            .map(String::as_str)
            .filter(|word| !INNOCENT_WORDS.contains(word))
    }

    /// `KEY_FILE` and `key_env` say where a secret is.
    fn only_describes(&self, value: &str) -> bool {
        let is_in_variable_name = |letter: char| letter.is_ascii_uppercase() || letter == '_';
        let names_a_variable = self.last_word() == "env" && value.chars().all(is_in_variable_name);
        names_a_variable || DESCRIPTIVE_ENDINGS.contains(&self.last_word())
    }

    fn says_password(&self) -> bool {
        self.telling_words().any(means_password)
    }

    fn says_key(&self, value: &str) -> bool {
        KEY_ENDINGS.contains(&self.last_word()) && !value.chars().all(char::is_alphabetic)
    }

    fn hints_at_secret(&self) -> bool {
        let joined = self.words.concat();
        let is_session = joined.ends_with("session") || joined.ends_with("sessionid");
        is_session || self.telling_words().any(suggests_secret)
    }

    /// The address of an authentication service is no secret, though its password and query may be.
    fn is_of_plain_address(&self, value: &str) -> bool {
        let joined = self.words.concat();
        value.contains("://") && !joined.contains("webhook") && !joined.contains("secret")
    }
}

fn means_password(word: &str) -> bool {
    PASSWORD_WORDS.contains(&word) || PASSWORD_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

fn suggests_secret(word: &str) -> bool {
    SECRET_WORDS.contains(&word) || SECRET_STEMS.iter().any(|stem| word.contains(stem))
}
