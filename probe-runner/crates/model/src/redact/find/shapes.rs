//! In a program's output, a credential that nobody told us of is known by its shape or by the words before it.

use std::sync::LazyLock;

use regex::Regex;

use super::names::is_secret;
use super::text::in_text;
use crate::text::escape::without_colours;

/// These begin the keys of OpenAI and its imitators, Stripe, GitHub, GitLab, Slack, AWS, Google, Hugging Face, Groq,
/// xAI, npm and PyPI.
const KEY_PREFIXES: &str = "sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|A[KS]IA|AIza|ya29\\.|hf_|gsk_|xai-|npm_|pypi-";
const WEB_TOKEN: &str = r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]{8,}";
const AFTER_SCHEME: &str = r"(?i-u:bearer|basic) +([A-Za-z0-9_.~+/=-]*[0-9=][A-Za-z0-9_.~+/=-]*)";
/// Each has one group, which is the credential.
const IN_CONTEXT: &[&str] = &[
    r"BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----([^-]+)",
    r#"(?:mysql|mariadb|["' ]-u)[^\n]*?["' ]-p([^ "'\n]+)"#,
    r#"sshpass["', ]+-p["', ]*([^ "'\n]+)"#,
    r"(?i-u:identified by|password) +'([^'\n]+)",
    r"(?i-u:password) +([!-~]*[0-9][!-~]*)",
    r"(?i-u:cookie): *([^\n]+)",
];
/// Each has a group for the name, and one for the value.
const FIELDS: &[&str] = &[
    r#"\\?["']([A-Za-z0-9_-]+)\\?["'] *(?::|=>) *\\?["']([^"'\\\n]+)"#,
    r"<([A-Za-z0-9_-]+)>([^<\n]+)</",
];
/// An error about a secret goes on with one of these, as in `/etc/passwd: Permission denied`.
const OPENINGS_OF_ERRORS: &[&str] = &[
    "access",
    "cannot",
    "connection",
    "expired",
    "failed",
    "invalid",
    "missing",
    "operation",
    "permission",
    "unauthorized",
];

static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let key = format!(r"(?-u:\b)((?:{KEY_PREFIXES})[A-Za-z0-9_-]{{16,}})");
    let shapes = format!(
        "{key}|({WEB_TOKEN})|{AFTER_SCHEME}|{}",
        IN_CONTEXT.join("|")
    );
    Regex::new(&shapes).expect("the shapes are valid")
});
static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&FIELDS.join("|")).expect("the patterns are valid"));

pub fn in_output(output: &str) -> Vec<String> {
    if output.is_empty() {
        return Vec::new();
    }
    let output = without_colours(output);
    let mut secrets: Vec<_> = output.lines().flat_map(in_text).collect();
    for found in SHAPE.captures_iter(&output) {
        let (_, [credential]) = found.extract();
        secrets.push(credential.trim().to_owned());
    }
    for found in FIELD.captures_iter(&output) {
        let (_, [name, value]) = found.extract();
        if is_secret(name, value) {
            secrets.push(value.to_owned());
        }
    }
    secrets.retain(|secret| {
        !OPENINGS_OF_ERRORS
            .iter()
            .any(|word| secret.eq_ignore_ascii_case(word))
    });
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::Redactor;

    fn masked(output: &str) -> String {
        let mut redactor = Redactor::default();
        redactor.extend(in_output(output));
        redactor.text(output)
    }

    #[test]
    fn credentials_are_masked_however_a_program_prints_them() {
        for output in [
            "Incorrect API key provided: sk-proj-S3CR3Taaaabbbbccccdddd.",
            "cloning with ghp_S3CR3Taaaabbbbccccdddd",
            "id AKIAS3CR3TAAAABBBBCC was refused",
            "cookie was eyJhbGciOiJIUzI1.S3CR3Taaaabbbb.cccc",
            "> Authorization: Bearer S3CR3Taaaa",
            "headers={'authorization':'bearer S3CR3Taaaa'}",
            r#"body: {"user":"a","api_key":"S3CR3Taaaa"}"#,
            r#"said "{\"password\": \"S3CR3T\"}""#,
            "+ export DB_PASSWORD=S3CR3T",
            "\x1b[1mpassword\x1b[0m=S3CR3T",
            "\x1b[32msk-S3CR3Taaaabbbbccccdddd\x1b[0m",
            "Command '['mysqldump', '-uroot', '-pS3CR3T']' returned 2",
            "+ sshpass -p S3CR3T ssh db",
            "<user>a</user><password>S3CR3T</password>",
            "CREATE USER a IDENTIFIED BY 'S3CR3T'",
            "machine db login a password S3CR3T",
            "Cookie: a=1; other=S3CR3T",
            "cannot reach postgres://app:S3CR3T@db/app",
            "-----BEGIN RSA PRIVATE KEY-----\nS3CR3Taaaa\nS3CR3Tbbbb\n-----END RSA PRIVATE KEY-----",
        ] {
            assert!(!masked(output).contains("S3CR3T"), "{}", masked(output));
        }
    }

    #[test]
    fn ordinary_errors_are_left_whole() {
        for output in [
            "KeyError: 'publish_date'",
            "cat: /etc/passwd: Permission denied",
            "-----END PRIVATE KEY-----\nNo space left on device",
            "mkdir -p /backup/today failed",
            "openai.AuthenticationError: Incorrect key",
            "cp: error writing '/backup/task-2027-01-04-nightly.tar': No space left on device",
            "basic authentication failed for disk-usage-monitoring-service",
            "FATAL: password authentication failed for user \"app\"",
        ] {
            assert_eq!(masked(output), output);
        }
    }
}
