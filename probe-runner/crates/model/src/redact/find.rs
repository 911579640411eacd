//! Which values are secrets, when nobody has said so: by their names, and by their place in an address.

use base64::Engine;

use crate::text::parse;

/// A shorter value is more likely a setting, unless its name leaves no doubt.
const SHORTEST_GUESS: usize = 8;
/// A part of an address that is this long, and mixes letters with digits or capitals, is a token.
const SHORTEST_TOKEN: usize = 16;
const LONGEST_ASSIGNED: usize = 4096;

/// These count anywhere in a name, since people write `APIKEY` and `PGPASSWORD`.
const SECRET_STEMS: &str =
    "key token secret passw passphrase auth cookie credential webhook signature";
const SECRET_WORDS: &str = "pat jwt salt sig sign sid bearer cred creds";
/// A name with a word that ends in one of these holds a password, however short.
const PASSWORD_ENDINGS: &str = "password passwd passphrase pass pwd psw";
const PASSWORD_WORDS: &str = "pw pin";
/// A name that ends in one of these holds a secret even if it is short, unless it is a plain word.
const KEY_ENDINGS: &str = "secret token key apikey";
const INNOCENT_WORDS: &str = "author authors authority xauthority keyboard keymap keycloak monkey tokenizer tokenizers bypass compass oldpwd";
/// A name that ends in one of these says something about a secret, and does not hold it.
const DESCRIPTIVE_ENDINGS: &str =
    "file dir sock expires expiry ttl timeout limit length type method mode enabled host port";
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
        secrets.push(value.trim().to_owned());
        secrets.extend(parts_of_secret(name, value));
    }
    secrets
}

/// The secrets in addresses, connection strings, forms, command lines and JSON.
pub fn in_text(text: &str) -> Vec<String> {
    if let Ok(json @ (serde_json::Value::Object(_) | serde_json::Value::Array(_))) =
        serde_json::from_str(text)
    {
        return in_json("", &json);
    }
    let mut secrets = Vec::new();
    let words: Vec<_> = text
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']))
        .collect();
    for (index, word) in words.iter().enumerate() {
        secrets.extend(password_in(word).map(str::to_owned));
        secrets.extend(tokens_in_address(word).map(str::to_owned));
        secrets.extend(introduced_by(word, &words[index + 1..]).map(str::to_owned));
    }
    secrets.extend(
        assignments(text)
            .filter(|(name, value)| is_secret(name, value))
            .map(|(_, value)| value.to_owned()),
    );
    secrets.retain(|secret| !is_for_a_shell(secret));
    secrets
}

pub fn in_command(words: &[impl AsRef<str>]) -> Vec<String> {
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    let mut secrets: Vec<_> = words.iter().flat_map(|word| in_text(word)).collect();
    secrets.extend(
        words
            .windows(2)
            .filter_map(|pair| introduced_by(pair[0], &pair[1..]))
            .map(str::to_owned),
    );
    secrets
}

pub fn in_json(name: &str, value: &serde_json::Value) -> Vec<String> {
    match value {
        serde_json::Value::String(text) => in_value(name, text),
        serde_json::Value::Array(items) => {
            items.iter().flat_map(|item| in_json(name, item)).collect()
        }
        serde_json::Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| in_json(name, field))
            .collect(),
        _ => Vec::new(),
    }
}

/// The parts of a secret path or query that may be echoed by themselves.
pub fn parts_of_address(address: &str) -> impl Iterator<Item = &str> {
    let without_names = address
        .split(['/', '?', '&', '#'])
        .map(|part| part.split_once('=').map_or(part, |(_, value)| value));
    without_names
        .chain(address.split('?'))
        .filter(|part| part.len() >= SHORTEST_GUESS)
}

fn is_secret(name: &str, value: &str) -> bool {
    let words = parse::words(name);
    let Some(last) = words
        .last()
        .filter(|_| !is_harmless(name) && !is_setting(value))
    else {
        return false;
    };
    let names_a_variable = last == "env"
        && value
            .chars()
            .all(|letter| letter.is_ascii_uppercase() || letter == '_');
    if lists(DESCRIPTIVE_ENDINGS, last) || names_a_variable {
        return false;
    }
    let telling = || words.iter().filter(|word| !lists(INNOCENT_WORDS, word));
    let is_password = |word: &String| {
        lists(PASSWORD_WORDS, word)
            || PASSWORD_ENDINGS
                .split(' ')
                .any(|ending| word.ends_with(ending))
    };
    if telling().any(is_password)
        || (lists(KEY_ENDINGS, last) && !value.chars().all(char::is_alphabetic))
    {
        return true;
    }
    let hints = |word: &String| {
        lists(SECRET_WORDS, word) || SECRET_STEMS.split(' ').any(|stem| word.contains(stem))
    };
    let joined = words.concat();
    let is_session = joined.ends_with("session") || joined.ends_with("sessionid");
    // The address of an authentication service is no secret, though its password and query may be.
    let is_plain_address =
        value.contains("://") && !joined.contains("webhook") && !joined.contains("secret");
    (telling().any(hints) || is_session) && value.len() >= SHORTEST_GUESS && !is_plain_address
}

/// A shell fills these in, and what it fills in is found where it is set.
fn is_for_a_shell(value: &str) -> bool {
    let Some(reference) = value.strip_prefix('$') else {
        return false;
    };
    reference.starts_with(['{', '(']) || !reference.contains(char::is_lowercase)
}

/// As in `--password SECRET`, `-u app:SECRET` and `Authorization: Bearer SECRET`.
fn introduced_by<'a>(word: &str, following: &[&'a str]) -> Option<&'a str> {
    let mut following = following.iter().copied();
    let value = following.find(|next| !lists("bearer basic token", &next.to_ascii_lowercase()))?;
    if matches!(word, "-u" | "--user") {
        return value
            .split_once(':')
            .map(|(_, password)| password)
            .filter(|group| group.parse::<u32>().is_err());
    }
    let name = word.strip_prefix("--").or_else(|| word.strip_suffix(':'))?;
    Some(value)
        .filter(|value| !name.contains('=') && !value.starts_with('-') && is_secret(name, value))
}

fn is_setting(value: &str) -> bool {
    lists(SETTINGS, &value.to_ascii_lowercase())
        || (value.contains('-') && value.parse::<jiff::civil::Date>().is_ok())
}

/// What may be echoed without the rest: each cookie, the token after "Bearer", each line of a key.
fn parts_of_secret(name: &str, value: &str) -> Vec<String> {
    let mut parts = Vec::new();
    if name.to_ascii_lowercase().contains("cookie") {
        let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
        parts.extend(
            cookies
                .map(|(_, value)| value.trim_matches([' ', '"']))
                .filter(|value| !is_setting(value)),
        );
    }
    if value.contains("://") {
        parts.extend(
            value
                .splitn(4, '/')
                .nth(3)
                .into_iter()
                .flat_map(parts_of_address),
        );
    }
    parts.extend(
        value
            .split(['\n', ','])
            .map(str::trim)
            .filter(|line| line.len() >= SHORTEST_TOKEN),
    );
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
    let decoded =
        String::from_utf8(base64::prelude::BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    decoded
        .split_once(':')
        .map(|(_, password)| password.to_owned())
}

/// As in `postgres://app:PASSWORD@db`, `app:PASSWORD@tcp(db)` and `https://TOKEN@host`. People leave `/`, `#` and
/// `@` unescaped in these, so no URL parser would do.
fn password_in(word: &str) -> Option<&str> {
    let (has_scheme, address) = word
        .split_once("://")
        .map_or((false, word), |(_, address)| (true, address));
    let (credentials, host) = address.rsplit_once('@')?;
    let Some((user, password)) = credentials.split_once(':') else {
        return Some(credentials).filter(|alone| {
            has_scheme && (is_token(alone) || word.starts_with("redis")) && !alone.contains('/')
        });
    };
    let is_port_and_path = word.contains("http")
        && password
            .split_once('/')
            .is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_image_digest = host.starts_with("sha256:");
    let is_credentials =
        !user.contains('/') && !is_port_and_path && !is_image_digest && user != "mailto";
    is_credentials.then_some(password)
}

fn tokens_in_address(word: &str) -> impl Iterator<Item = &str> {
    let after_host = word
        .split_once("://")
        .and_then(|(_, address)| address.split_once(['/', '?']));
    after_host
        .into_iter()
        .flat_map(|(_, rest)| rest.split(['/', '?', '&', '=', '#']))
        .filter(|part| is_token(part))
}

/// Words that are joined by hyphens or dots make a name, not a token, unless they are all hexadecimal.
fn is_token(text: &str) -> bool {
    let is_random = |run: &str| {
        let capitals = run.matches(char::is_uppercase).count();
        let mixes_cases = (run.len() / 4..run.len() * 3 / 4).contains(&capitals);
        run.len() >= SHORTEST_TOKEN
            && run.contains(char::is_alphabetic)
            && (run.contains(char::is_numeric) || mixes_cases)
    };
    let is_hexadecimal = text
        .chars()
        .all(|letter| letter.is_ascii_hexdigit() || letter == '-');
    text.split(['-', '.']).any(is_random) || (is_hexadecimal && is_random(text))
}

/// Each `name=value`. Where a value that is not quoted could end at a space or at a `;`, it is given both ways.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices('=').flat_map(|(equals, _)| {
        let before = text[..equals].trim_end_matches(' ');
        let name_length = before
            .bytes()
            .rev()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
            .count();
        let name = &before[before.len() - name_length..];
        let after = &text[equals + 1..];
        let after = if before.len() < equals {
            after.trim_start_matches(' ')
        } else {
            after
        };
        let after = crate::text::cut::first_bytes(after, LONGEST_ASSIGNED);
        let quotes = [('"', '"'), ('\'', '\''), ('{', '}')];
        let values = match quotes
            .into_iter()
            .find_map(|(open, close)| after.strip_prefix(open)?.split_once(close))
        {
            Some((quoted, _)) => [Some(quoted), None],
            None => [
                after.split([' ', '\n', '&', ';', '"', '\'']).next(),
                after.split_once(';').map(|(value, _)| value),
            ],
        };
        values.into_iter().flatten().map(move |value| (name, value))
    })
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
            (
                "JDBC",
                "url=jdbc:mysql://db/shop?password=hunter2&ssl=1",
                "hunter2",
            ),
            (
                "SENTRY",
                "https://0123456789abcdef0123@errors.test/1",
                "0123456789abcdef0123",
            ),
            (
                "ALERT_URL",
                "https://hooks.test/T0/B0/Xy7Lm2PqAb3Zq9Kk4",
                "Xy7Lm2PqAb3Zq9Kk4",
            ),
            (
                "ACCOUNT",
                r#"{"user": "app", "private_key": "not so long"}"#,
                "not so long",
            ),
            (
                "DB_PASSWORD",
                "correct horse battery staple",
                "correct horse battery staple",
            ),
            ("DB_PASS", "abc12", "abc12"),
            ("PGPASSWORD", "abc12", "abc12"),
            ("SSHPASS", "hunter", "hunter"),
            ("adminPwd", "hunter", "hunter"),
            ("DB_PASSWORD_PROD", "Hunt3r2", "Hunt3r2"),
            ("API_KEY_USER", "sk-something", "sk-something"),
            ("API_TOKEN", "sk-something\n", "sk-something"),
            (
                "ODBC",
                "Server=db;Password=two words here;",
                "two words here",
            ),
            ("ODBC", "Pwd={a;bcdefg}", "a;bcdefg"),
            ("DSN", "password = $ecret123", "$ecret123"),
            ("CACHE", "redis://hunter2@cache", "hunter2"),
            ("DB", "postgres://app:1234/abcd@db", "1234/abcd"),
            (
                "FEED",
                "https://feed.test?appid=0123456789abcdef0123",
                "0123456789abcdef0123",
            ),
            (
                "HOOK",
                "https://hooks.test/XyLmPqAbZqKkwerTuiOpaSdf",
                "XyLmPqAbZqKkwerTuiOpaSdf",
            ),
            ("COMMAND", "tool --password hunter2", "hunter2"),
            ("COMMAND", "curl -u app:hunter2 x", "hunter2"),
            (
                "COMMAND",
                "curl -H 'Authorization: Bearer sk-something' x",
                "sk-something",
            ),
            ("MYSQL_PWD", "hunter2", "hunter2"),
            ("GITHUB_PAT", "ghp_something", "ghp_something"),
            ("Authorization", "Basic YXBwOmh1bnRlcjI=", "hunter2"),
            ("Cookie", "sid=first1; theme=second2", "first1"),
        ] {
            assert!(
                in_value(name, value).contains(&secret.to_owned()),
                "{name}: {:?}",
                in_value(name, value)
            );
        }
    }

    #[test]
    fn settings_are_not_secrets() {
        for (name, value) in [
            ("PWD", "/srv/app"),
            ("OLDPWD", "/srv/app"),
            ("SORT_KEY", "name"),
            ("XDG_SESSION_CLASS", "background"),
            ("key_env", "ARK_API_KEY"),
            ("COMMAND", "docker exec -u 1000:1000 app ls"),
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
        #![proptest_config(ProptestConfig::with_cases(256))]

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
