//! Which values are secrets, when nobody has said so: by their names, and by their place in an address.

use base64::Engine;

/// A shorter value is more likely a setting, unless its name leaves no doubt.
const SHORTEST_GUESS: usize = 8;
/// A part of an address that is this long, and mixes letters with digits, is a token.
const SHORTEST_TOKEN: usize = 16;

/// These count anywhere in a name, since people write `APIKEY` and `PGPASSWORD`.
const SECRET_STEMS: &str = "key token secret passw passphrase auth cookie credential webhook signature";
const SECRET_WORDS: &str = "pass pwd pw pin pat jwt salt sig sign session sid bearer";
/// A name that ends in one of these is a secret, however short its value.
const CERTAIN_ENDINGS: &str = "password passwd passphrase pass pwd pw pin secret token key apikey";
const INNOCENT_WORDS: &str = "author authors authority xauthority keyboard keymap keycloak monkey tokenizer tokenizers";
/// A name that ends in one of these says something about a secret, and does not hold it.
const DESCRIPTIVE_ENDINGS: &str =
    "file dir sock expires expiry ttl timeout limit type method mode enabled name user host port env";
const SETTINGS: &str = "true false null none auto default enabled disabled required optional";
/// The `${VAR}`s whose values are shown.
const HARMLESS_NAMES: &str = "STAGE ENV ENVIRONMENT APP_ENV NODE_ENV REGION AWS_REGION AWS_DEFAULT_REGION ZONE CLUSTER \
    NAMESPACE VERSION APP_VERSION BRANCH MODEL HOST HOSTNAME PORT HOME PATH PWD TMPDIR LANG TZ LOG_LEVEL";

pub fn is_harmless(variable: &str) -> bool {
    lists(HARMLESS_NAMES, variable)
}

/// The secrets in the value of a variable, header, parameter or field.
pub fn in_value(name: &str, value: &str) -> Vec<String> {
    let mut secrets = in_text(value);
    if is_secret(name, value) {
        secrets.push(value.to_owned());
        secrets.extend(parts_of_secret(name, value));
    }
    secrets
}

/// The secrets in addresses, connection strings, forms, command lines and JSON.
pub fn in_text(text: &str) -> Vec<String> {
    if let Ok(json @ (serde_json::Value::Object(_) | serde_json::Value::Array(_))) = serde_json::from_str(text) {
        return in_json("", &json);
    }
    let mut secrets = Vec::new();
    for word in text.split_whitespace() {
        let word = word.trim_matches(['"', '\'']);
        secrets.extend(password_in(word).map(str::to_owned));
        secrets.extend(tokens_in_path(word).map(str::to_owned));
    }
    secrets.extend(assignments(text).filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value.to_owned()));
    secrets
}

pub fn in_json(name: &str, value: &serde_json::Value) -> Vec<String> {
    match value {
        serde_json::Value::String(text) => in_value(name, text),
        serde_json::Value::Array(items) => items.iter().flat_map(|item| in_json(name, item)).collect(),
        serde_json::Value::Object(fields) => fields.iter().flat_map(|(name, field)| in_json(name, field)).collect(),
        _ => Vec::new(),
    }
}

/// The parts of a secret path or query that may be echoed by themselves.
pub fn parts_of_address(address: &str) -> impl Iterator<Item = &str> {
    let without_names =
        address.split(['/', '?', '&', '#']).map(|part| part.split_once('=').map_or(part, |(_, value)| value));
    without_names.chain(address.split('?')).filter(|part| part.len() >= SHORTEST_GUESS)
}

fn is_secret(name: &str, value: &str) -> bool {
    if is_harmless(name) || is_setting(value) {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let words: Vec<_> =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let Some(last) = words.last() else { return false };
    let is_telling = |word: &&str| {
        let has_stem = SECRET_STEMS.split(' ').any(|stem| word.contains(stem));
        lists(SECRET_WORDS, word) || (has_stem && !lists(INNOCENT_WORDS, word))
    };
    // The address of an authentication service is no secret, though its password and query may be.
    let is_plain_address = value.contains("://") && !name.contains("webhook") && !name.contains("secret");
    let is_certain = lists(CERTAIN_ENDINGS, last) || last.ends_with("password");
    words.iter().any(is_telling)
        && !lists(DESCRIPTIVE_ENDINGS, last)
        && (is_certain || (value.len() >= SHORTEST_GUESS && !is_plain_address))
}

fn is_setting(value: &str) -> bool {
    lists(SETTINGS, &value.to_ascii_lowercase()) || (value.contains('-') && value.parse::<jiff::civil::Date>().is_ok())
}

/// What may be echoed without the rest: each cookie, the token after "Bearer", each line of a key.
fn parts_of_secret(name: &str, value: &str) -> Vec<String> {
    let mut parts = Vec::new();
    if name.to_ascii_lowercase().contains("cookie") {
        let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
        parts.extend(cookies.map(|(_, value)| value.trim_matches([' ', '"'])).filter(|value| !is_setting(value)));
    }
    if value.contains("://") {
        parts.extend(value.splitn(4, '/').nth(3).into_iter().flat_map(parts_of_address));
    }
    parts.extend(value.split(['\n', ',']).map(str::trim).filter(|line| line.len() >= SHORTEST_TOKEN));
    let mut parts: Vec<_> = parts.into_iter().map(str::to_owned).collect();
    if let [scheme, token] = value.split_whitespace().collect::<Vec<_>>()[..]
        && token.len() >= SHORTEST_GUESS
    {
        parts.push(token.to_owned());
        parts.extend(basic_password(token).filter(|_| scheme.eq_ignore_ascii_case("basic")));
    }
    parts
}

fn basic_password(credentials: &str) -> Option<String> {
    let decoded = String::from_utf8(base64::prelude::BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    decoded.split_once(':').map(|(_, password)| password.to_owned())
}

/// As in `postgres://app:PASSWORD@db`, `app:PASSWORD@tcp(db)` and `https://TOKEN@host`. People leave `/`, `#` and
/// `@` unescaped in these, so no URL parser would do.
fn password_in(word: &str) -> Option<&str> {
    let (has_scheme, address) = word.split_once("://").map_or((false, word), |(_, address)| (true, address));
    let (credentials, host) = address.rsplit_once('@')?;
    let Some((user, password)) = credentials.split_once(':') else {
        return Some(credentials).filter(|token| has_scheme && is_token(token) && !token.contains('/'));
    };
    let is_port_and_path = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_image_digest = host.starts_with("sha256:");
    let is_credentials = !user.contains('/') && !is_port_and_path && !is_image_digest && user != "mailto";
    is_credentials.then_some(password)
}

fn tokens_in_path(word: &str) -> impl Iterator<Item = &str> {
    let path = word.split_once("://").and_then(|(_, address)| address.split('?').next()?.split_once('/'));
    path.into_iter().flat_map(|(_, path)| path.split('/')).filter(|segment| is_token(segment))
}

/// Words that are joined by hyphens or dots make a name, not a token, unless they are all hexadecimal.
fn is_token(text: &str) -> bool {
    let is_random =
        |run: &str| run.len() >= SHORTEST_TOKEN && run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
    let is_hexadecimal = text.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-');
    text.split(['-', '.']).any(is_random) || (is_hexadecimal && is_random(text))
}

/// Each `name=value`, where the value is quoted or ends at a space, `&` or `;`.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (before, after) = rest.split_once('=')?;
        let name = before.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter)).next()?;
        let quoted = ['"', '\''].into_iter().find_map(|quote| after.strip_prefix(quote)?.split_once(quote));
        let (value, following) =
            quoted.or_else(|| after.split_once([' ', '\n', '&', ';', '"', '\''])).unwrap_or((after, ""));
        // A value may be an address with parameters of its own.
        rest = value.split_once('?').filter(|_| quoted.is_none()).map_or(following, |(path, _)| &after[path.len()..]);
        Some((name, value))
    })
    // A shell fills these in, and what it fills in is found where it is set.
    .filter(|(_, value)| !value.starts_with('$'))
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_are_found_by_name_and_by_place() {
        for (name, value, secret) in [
            ("DATABASE_URL", "postgres://app:hunter2@db/shop", "hunter2"),
            ("CACHE", "redis://:p@ss/w#rd@cache:6379", "p@ss/w#rd"),
            ("DSN", "app:hunter2@tcp(db)/shop", "hunter2"),
            ("DSN", "host=db password='two words' user=app", "two words"),
            ("ODBC", "Server=db;Pwd=hunter2;", "hunter2"),
            ("JDBC", "url=jdbc:mysql://db/shop?password=hunter2&ssl=1", "hunter2"),
            ("SENTRY", "https://0123456789abcdef0123@errors.test/1", "0123456789abcdef0123"),
            ("ALERT_URL", "https://hooks.test/T0/B0/Xy7Lm2PqAb3Zq9Kk4", "Xy7Lm2PqAb3Zq9Kk4"),
            ("ACCOUNT", r#"{"user": "app", "private_key": "not so long"}"#, "not so long"),
            ("DB_PASSWORD", "correct horse battery staple", "correct horse battery staple"),
            ("DB_PASS", "abc12", "abc12"),
            ("PGPASSWORD", "abc12", "abc12"),
            ("MYSQL_PWD", "hunter2", "hunter2"),
            ("GITHUB_PAT", "ghp_something", "ghp_something"),
            ("Authorization", "Basic YXBwOmh1bnRlcjI=", "hunter2"),
            ("Cookie", "sid=first1; theme=second2", "first1"),
        ] {
            assert!(in_value(name, value).contains(&secret.to_owned()), "{name}: {:?}", in_value(name, value));
        }
    }

    #[test]
    fn settings_are_not_secrets() {
        for (name, value) in [
            ("PWD", "/srv/app"),
            ("MAX_TOKENS", "100000"),
            ("USE_AUTH_TOKEN", "false"),
            ("KEY_ROTATED", "2027-01-02"),
            ("GIT_AUTHOR_EMAIL", "someone@example.test"),
            ("SSH_AUTH_SOCK", "/tmp/agent.1234"),
            ("AUTH_URL", "https://login.test/oauth"),
            ("PROFILE", "https://social.test:8443/users/@someone"),
            ("IMAGE", "shop:stable@sha256:0123"),
            ("DOCS", "https://docs.test/release-notes-2027-january"),
            ("COMMAND", "psql password=$PGPASSWORD"),
        ] {
            assert_eq!(in_value(name, value), [""; 0], "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_password_in_an_address_is_found_whatever_is_around_it(
            password in "[a-z][!-&(-~é]{3,20}",
            noise in "(=|\\?|'|\"|://|@|:| |\\PC){0,12}",
        ) {
            let text = format!("{noise} amqp://app:{password}@queue/v {noise}");
            prop_assert!(in_text(&text).contains(&password));
        }
    }
}
