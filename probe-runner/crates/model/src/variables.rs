//! Variables from the environment and from a `.env` file.
//!
//! The grammar is that of python-dotenv, with which Hermes reads the same file. The Rust crates expand a bare `$A`,
//! which corrupts keys, and quote the offending line in errors, which leaks them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::redact::find;

/// In all. Expansion can double a value on each line.
const LONGEST_EXPANSION: usize = 4 << 20;

/// It looks a variable up in the process's environment.
type Environment = fn(&str) -> Option<String>;

#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("the quote on line {line} is never closed")]
    UnclosedQuote { line: usize },
    #[error("references up to line {line} expand to over 4 MiB")]
    TooLong { line: usize },
}

#[derive(Clone)]
pub struct Variables {
    environment: Environment,
    pub file: Option<PathBuf>,
    /// Why the file could not be read. Its proxy and its secrets are then unknown.
    pub failure: Option<String>,
    values: HashMap<String, String>,
    precedence: Precedence,
}

/// Which wins when a variable is set in both.
#[derive(Clone, Copy, Default)]
pub enum Precedence {
    #[default]
    Environment,
    /// As Hermes reads its own file.
    File,
}

/// A `${NAME}` or `${NAME:-default}`.
pub struct Reference<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    /// The text before it, already expanded.
    pub preceded_by: &'a str,
}

impl Precedence {
    fn choose(self, in_environment: Option<String>, in_file: Option<String>) -> Option<String> {
        let in_environment = in_environment.filter(|value| !value.is_empty());
        match self {
            Self::Environment => in_environment.or(in_file),
            Self::File => in_file.or(in_environment),
        }
    }
}

impl Variables {
    pub fn of_environment(environment: Environment) -> Self {
        Self {
            environment,
            file: None,
            failure: None,
            values: HashMap::new(),
            precedence: Precedence::default(),
        }
    }

    pub fn with_file(
        self,
        path: &Path,
        text: &str,
        precedence: Precedence,
    ) -> Result<Self, SyntaxError> {
        let values = parse(text, precedence, self.environment)?;
        Ok(Self {
            file: Some(path.to_owned()),
            values,
            precedence,
            ..self
        })
    }

    pub fn unreadable(self, path: PathBuf, failure: String) -> Self {
        Self {
            failure: Some(failure),
            ..self.expecting(path)
        }
    }

    /// For a file that does not exist yet, but is where a missing variable belongs.
    pub fn expecting(self, path: PathBuf) -> Self {
        Self {
            file: Some(path),
            ..self
        }
    }

    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<String> {
        self.precedence.choose(
            (self.environment)(name),
            self.in_file(name).map(str::to_owned),
        )
    }

    pub fn in_file(&self, name: &str) -> Option<&str> {
        self.values
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// Those of the file, also where the environment has replaced them.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        self.values
            .iter()
            .flat_map(|(name, value)| find::in_value(name, value))
    }

    /// Replaces each reference with what `value` gives for it.
    pub fn expand<E>(
        text: &str,
        mut value: impl FnMut(Reference) -> Result<String, E>,
    ) -> Result<String, E> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (reference, after))) = rest
            .split_once("${")
            .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let (name, default) = reference
                .split_once(":-")
                .map_or((reference, None), |(name, default)| (name, Some(default)));
            expanded += before;
            let value = value(Reference {
                name,
                default,
                preceded_by: &expanded,
            })?;
            expanded += &value;
            rest = after;
        }
        Ok(expanded + rest)
    }
}

fn parse(
    text: &str,
    precedence: Precedence,
    environment: Environment,
) -> Result<HashMap<String, String>, SyntaxError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut values, mut rest, mut budget) = (
        HashMap::<String, String>::new(),
        text.as_str(),
        LONGEST_EXPANSION,
    );
    while !rest.is_empty() {
        let (line, next_line) = rest.split_once('\n').unwrap_or((rest, ""));
        let assignment = line
            .split_once('=')
            .filter(|(name, _)| !name.trim_start().starts_with('#'));
        let Some((name, plain)) = assignment else {
            rest = next_line;
            continue;
        };
        let number = || text[..text.len() - rest.len()].matches('\n').count() + 1;
        let from_value = &rest[line.len() - plain.trim_start().len()..];
        let (raw, after) = match plain.trim_start().chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let (value, after) = unquote(&from_value[1..], quote)
                    .ok_or_else(|| SyntaxError::UnclosedQuote { line: number() })?;
                (
                    value,
                    after
                        .split_once('\n')
                        .map_or("", |(_, next_line)| next_line),
                )
            }
            _ => (
                plain
                    .split(" #")
                    .next()
                    .and_then(|value| value.split("\t#").next())
                    .unwrap_or_default()
                    .trim()
                    .to_owned(),
                next_line,
            ),
        };
        let value = Variables::expand(&raw, |Reference { name, default, .. }| {
            let value = precedence.choose(environment(name), values.get(name).cloned());
            let value = value.or(default.map(str::to_owned)).unwrap_or_default();
            budget = budget
                .checked_sub(value.len())
                .ok_or_else(|| SyntaxError::TooLong { line: number() })?;
            Ok(value)
        })?;
        values.insert(
            name.split_whitespace()
                .last()
                .unwrap_or_default()
                .trim_matches('\'')
                .to_owned(),
            value,
        );
        rest = after;
    }
    Ok(values)
}

/// The value up to the closing quote, and what follows it.
fn unquote(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut value, mut letters) = (String::new(), text.chars());
    loop {
        match letters.next()? {
            letter if letter == quote => return Some((value, letters.as_str())),
            '\\' => match (letters.next()?, quote) {
                ('n', '"') => value.push('\n'),
                ('t', '"') => value.push('\t'),
                (escaped, _) if escaped == quote || escaped == '\\' => value.push(escaped),
                (other, _) => value.extend(['\\', other]),
            },
            letter => value.push(letter),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<HashMap<String, String>, SyntaxError> {
        super::parse(text, Precedence::File, |_| None)
    }

    #[test]
    fn it_reads_what_python_dotenv_reads() {
        let text = "# c=1\r\nexport A = one two # note\nB='x#y' # c\nC=\"l\\n2\nl3\"\nD=x#y\nE=$A-${A}-${NO_SUCH_VARIABLE:-d}\nnoise\nF=1\nF=2";
        let expected = [
            ("A", "one two"),
            ("B", "x#y"),
            ("C", "l\n2\nl3"),
            ("D", "x#y"),
            ("E", "$A-one two-d"),
            ("F", "2"),
        ];
        assert_eq!(
            parse(text).unwrap(),
            expected
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into()
        );
    }

    #[test]
    fn errors_name_the_line_and_not_its_value() {
        assert_eq!(
            parse("A=1\nKEY=\"sk-secret\n").unwrap_err().to_string(),
            "the quote on line 2 is never closed"
        );
        assert!(parse(&format!("A=x\n{}", "A=${A}${A}\n".repeat(60))).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn a_quoted_value_comes_back_whatever_precedes_it(value in "[^\r$]{0,20}", noise in "([A-Z =#$}{é\t]{0,12}\n){0,4}") {
            let text = format!("{noise}K1=\"{}\"\n", value.replace('\\', "\\\\").replace('"', "\\\""));
            prop_assert_eq!(&parse(&text).unwrap()["K1"], &value);
        }
    }
}
