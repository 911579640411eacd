use proptest::prelude::*;

use super::{in_text, in_value};

#[track_caller]
fn assert_finds(name: &str, value: &str, secret: &str) {
    let found = in_value(name, value);
    assert!(found.contains(&secret.to_owned()), "{name}: {found:?}");
}

#[test]
fn a_secret_is_found_by_its_name() {
    assert_finds(
        "DB_PASSWORD",
        "correct horse battery staple",
        "correct horse battery staple",
    );
    assert_finds("DB_PASS", "abc12", "abc12");
    assert_finds("PGPASSWORD", "abc12", "abc12");
    assert_finds("SSHPASS", "hunter", "hunter");
    assert_finds("adminPwd", "hunter", "hunter");
    assert_finds("DB_PASSWORD_PROD", "Hunt3r2", "Hunt3r2");
    assert_finds("API_KEY_USER", "sk-something", "sk-something");
    assert_finds("API_TOKEN", "sk-something\n", "sk-something");
    assert_finds("MYSQL_PWD", "hunter2", "hunter2");
    assert_finds("GITHUB_PAT", "ghp_something", "ghp_something");
}

#[test]
fn a_secret_is_found_by_its_place_in_an_address() {
    assert_finds("DATABASE_URL", "postgres://app:hunter2@db/shop", "hunter2");
    assert_finds("CACHE", "redis://:p@ss/w#rd@cache:6379", "p@ss/w#rd");
    assert_finds("DSN", "app:hunter2@tcp(db)/shop", "hunter2");
    assert_finds(
        "SENTRY",
        "https://0123456789abcdef0123@errors.test/1",
        "0123456789abcdef0123",
    );
    assert_finds(
        "ALERT_URL",
        "https://hooks.test/T0/B0/Xy7Lm2PqAb3Zq9Kk4",
        "Xy7Lm2PqAb3Zq9Kk4",
    );
    assert_finds("CACHE", "redis://hunter2@cache", "hunter2");
    assert_finds("DB", "postgres://app:1234/abcd@db", "1234/abcd");
    assert_finds(
        "FEED",
        "https://feed.test?appid=0123456789abcdef0123",
        "0123456789abcdef0123",
    );
    assert_finds(
        "HOOK",
        "https://hooks.test/XyLmPqAbZqKkwerTuiOpaSdf",
        "XyLmPqAbZqKkwerTuiOpaSdf",
    );
}

#[test]
fn a_secret_is_found_in_a_connection_string_or_json() {
    assert_finds("DSN", "host=db password='two words' user=app", "two words");
    assert_finds("ODBC", "Server=db;Pwd=hunter2;", "hunter2");
    assert_finds(
        "JDBC",
        "url=jdbc:mysql://db/shop?password=hunter2&ssl=1",
        "hunter2",
    );
    assert_finds(
        "ACCOUNT",
        r#"{"user": "app", "private_key": "not so long"}"#,
        "not so long",
    );
    assert_finds(
        "ODBC",
        "Server=db;Password=two words here;",
        "two words here",
    );
    assert_finds("ODBC", "Pwd={a;bcdefg}", "a;bcdefg");
    assert_finds("DSN", "password = $ecret123", "$ecret123");
}

#[test]
fn a_secret_is_found_in_a_command_line() {
    assert_finds("COMMAND", "tool --password hunter2", "hunter2");
    assert_finds("COMMAND", "curl -u app:hunter2 x", "hunter2");
    assert_finds(
        "COMMAND",
        "curl -H 'Authorization: Bearer sk-something' x",
        "sk-something",
    );
}

#[test]
fn a_part_of_a_header_is_a_secret_by_itself() {
    assert_finds("Authorization", "Basic YXBwOmh1bnRlcjI=", "hunter2");
    assert_finds("Cookie", "sid=first1; theme=second2", "first1");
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
