//! Expectations on output, checked over all of it in bounded memory.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::reason::Reason;
use crate::text::parse;

const WINDOW: usize = 512 << 10;
/// A match is found wherever it lies as long as it is no longer than this.
pub const LONGEST_MATCH: usize = 64 << 10;
/// Kept before a window so that `^` and `\b` see the character in front.
const LOOK_BEHIND: usize = 4;

/// A regular expression. `^` and `$` match at line ends.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub Regex);

impl std::str::FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, regex::Error> {
        RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build()
            .map(Self)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        pattern.parse()
    }
}

impl Serialize for Pattern {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

/// How well a body must be understood for patterns to be trusted on it, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    /// ASCII that is found is there, whatever surrounds it.
    FindAscii,
    /// ASCII that is not found is absent only if the body is text.
    RuleOutAscii,
    /// Other letters can be neither found nor ruled out unless every byte was decoded.
    ReadUnicode,
}

impl Pattern {
    fn is_ascii(&self) -> bool {
        let text = self.0.as_str();
        text.is_ascii()
            && ![r"\p", r"\u", r"\U", r"\x{"]
                .iter()
                .any(|escape| text.contains(escape))
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug, Serialize)]
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Several<T> {
    // Not an untagged enum, which would hide why a value was refused.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            list @ serde_json::Value::Array(_) => serde_json::from_value(list),
            one => serde_json::from_value(one).map(|one| vec![one]),
        }
        .map(Self)
        .map_err(serde::de::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Several<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("OneOrMore_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Vec<T>>()] })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, f64>")]
pub struct Minimums(Vec<(Pattern, f64)>);

impl TryFrom<BTreeMap<String, f64>> for Minimums {
    type Error = String;

    fn try_from(minimums: BTreeMap<String, f64>) -> Result<Self, String> {
        let compile = |(text, minimum): (String, f64)| match text.parse::<Pattern>() {
            Ok(pattern) if pattern.0.captures_len() > 1 => Ok((pattern, minimum)),
            Ok(_) => {
                Err(r"each pattern needs a group around the number, as in 'items=(\d+)'".to_owned())
            }
            Err(error) => Err(error.to_string()),
        };
        minimums
            .into_iter()
            .map(compile)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Serialize for Minimums {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(pattern, minimum)| (pattern, minimum)))
    }
}

/// What must hold for a run to count as a success.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// The exit codes that mean success (default 0).
    pub exit_code: Several<i32>,
    /// The HTTP statuses that mean success (default 200 to 299).
    pub status: Several<u16>,
    /// Patterns that must appear.
    pub matches: Several<Pattern>,
    /// Patterns that must not appear.
    pub not_matches: Several<Pattern>,
    /// Patterns whose first group, in their last match, must be at least the given number.
    #[schemars(with = "BTreeMap<String, f64>")]
    pub min: Minimums,
}

impl Expect {
    pub fn accepts_exit(&self, code: i32) -> bool {
        if self.exit_code.0.is_empty() {
            code == 0
        } else {
            self.exit_code.0.contains(&code)
        }
    }

    pub fn reads_output(&self) -> bool {
        self.patterns().next().is_some()
    }

    /// `None` if it has no pattern.
    pub fn need(&self) -> Option<Need> {
        if !self.patterns().all(Pattern::is_ascii) {
            Some(Need::ReadUnicode)
        } else if !self.not_matches.0.is_empty() {
            Some(Need::RuleOutAscii)
        } else {
            self.reads_output().then_some(Need::FindAscii)
        }
    }

    /// Checks text that is already whole.
    pub fn check_text(&self, text: &[u8]) -> Option<Finding> {
        let mut checker = Checker::new(self.clone());
        checker.feed(Stream::Stdout, text);
        checker.finish()
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.matches
            .0
            .iter()
            .chain(&self.not_matches.0)
            .chain(self.min.0.iter().map(|(pattern, _)| pattern))
    }
}

#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    /// For each pattern, where its search goes on.
    resume: Vec<usize>,
    /// Where each burst of this stream ends, and its place among the bursts of both streams.
    bursts: Vec<(usize, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Follows stdout and stderr as they arrive.
pub struct Checker {
    expect: Expect,
    windows: [Window; 2],
    burst: u64,
    /// For each pattern, the burst and first group of its last match.
    last: Vec<Option<(u64, Vec<u8>)>>,
}

impl Checker {
    pub fn new(expect: Expect) -> Self {
        let count = expect.patterns().count();
        let windows = [(); 2].map(|()| Window {
            resume: vec![0; count],
            ..Window::default()
        });
        Self {
            expect,
            windows,
            burst: 0,
            last: vec![None; count],
        }
    }

    pub fn feed(&mut self, stream: Stream, bytes: &[u8]) {
        let stream = stream as usize;
        if self.last.is_empty() {
            return;
        }
        let window = &mut self.windows[stream];
        window.bytes.extend_from_slice(bytes);
        if window
            .bursts
            .pop_if(|(_, burst)| *burst == self.burst)
            .is_none()
        {
            self.burst += 1;
        }
        window.bursts.push((window.bytes.len(), self.burst));
        if window.bytes.len() >= WINDOW {
            let settled = window.bytes.len() - LONGEST_MATCH;
            self.scan(stream, settled);
            let (window, dropped) = (&mut self.windows[stream], settled - LOOK_BEHIND);
            window.bytes.drain(..dropped);
            window
                .resume
                .iter_mut()
                .for_each(|resume| *resume = (*resume).max(settled) - dropped);
            window.bursts.retain(|(end, _)| *end > dropped);
            window
                .bursts
                .iter_mut()
                .for_each(|(end, _)| *end -= dropped);
        }
    }

    /// Notes the matches that start before `settled`; later ones may still grow.
    fn scan(&mut self, stream: usize, settled: usize) {
        let window = &mut self.windows[stream];
        let first_minimum = self.last.len() - self.expect.min.0.len();
        for (index, Pattern(regex)) in self.expect.patterns().enumerate() {
            let (resume, last) = (&mut window.resume[index], &mut self.last[index]);
            let mut latest = None;
            while *resume <= window.bytes.len()
                && (index >= first_minimum || (last.is_none() && latest.is_none()))
            {
                let Some(found) = regex
                    .find_at(&window.bytes, *resume)
                    .filter(|found| found.start() < settled)
                else {
                    break;
                };
                *resume = found.end().max(found.start() + 1);
                latest = Some(found);
            }
            let Some(found) = latest else { continue };
            let burst = window
                .bursts
                .iter()
                .find(|(end, _)| *end >= found.end())
                .map_or(0, |(_, burst)| *burst);
            if last.as_ref().is_none_or(|(earlier, _)| *earlier <= burst) {
                let group = regex
                    .captures_at(&window.bytes, found.start())
                    .and_then(|groups| groups.get(1));
                *last = Some((
                    burst,
                    group.map_or(Vec::new(), |group| group.as_bytes().to_vec()),
                ));
            }
        }
    }

    /// What did not hold, if anything.
    pub fn finish(mut self) -> Option<Finding> {
        for stream in 0..2 {
            // An unused stderr is not an empty line for `^$` to match.
            if stream == 0 || !self.windows[stream].bytes.is_empty() {
                self.scan(stream, usize::MAX);
            }
        }
        let (mut last, mut unmet) = (self.last.into_iter(), Vec::new());
        for (Pattern(regex), _) in self
            .expect
            .matches
            .0
            .iter()
            .zip(&mut last)
            .filter(|(_, found)| found.is_none())
        {
            unmet.push(format!("the output does not match '{regex}'"));
        }
        for (Pattern(regex), _) in self
            .expect
            .not_matches
            .0
            .iter()
            .zip(&mut last)
            .filter(|(_, found)| found.is_some())
        {
            unmet.push(format!("the output matches '{regex}', which it must not"));
        }
        for ((Pattern(regex), minimum), found) in self.expect.min.0.iter().zip(last) {
            match found.map(|(_, group)| parse::number(&String::from_utf8_lossy(&group))) {
                Some(Some(value)) if value >= *minimum => {}
                Some(Some(value)) => {
                    unmet.push(format!("'{regex}' is {value}, expected at least {minimum}"))
                }
                Some(None) => unmet.push(format!("'{regex}' did not capture a plain number")),
                None => unmet.push(format!(
                    "'{regex}' never appeared, expected at least {minimum}"
                )),
            }
        }
        (!unmet.is_empty()).then(|| Finding::new(Reason::Expectation, unmet.join("; ")))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn expect(value: serde_json::Value) -> Expect {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn the_last_match_counts_across_streams() {
        let mut checker = Checker::new(expect(json!({"min": {r"n=(\d+)": 1}})));
        for (stream, text) in [
            (Stream::Stderr, "n=7\n"),
            (Stream::Stdout, "n=5\n"),
            (Stream::Stderr, "n=0\n"),
            (Stream::Stdout, "bye\n"),
        ] {
            checker.feed(stream, text.as_bytes());
        }
        assert_eq!(
            checker.finish().unwrap().summary,
            r"'n=(\d+)' is 0, expected at least 1"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn windows_and_chunks_do_not_change_the_result(shift in 0..40usize, edge in 0..2usize, chunk in 1000..70_000usize) {
            let mut text = b"n=1\n".to_vec();
            text.resize(WINDOW - edge * LONGEST_MATCH - shift, b'x');
            text.extend(b"Done\nn=12345\r\nDone.\n");
            text.resize(text.len() + WINDOW, b'y');
            let rules = json!({"min": {r"^n=(\d+)$": 12345}, "matches": r"^Done\.$", "not_matches": "^Done$"});
            let mut checker = Checker::new(expect(rules));
            let (first, rest) = text.split_at(WINDOW);
            first.chunks(chunk).chain(rest.chunks(chunk)).for_each(|bytes| checker.feed(Stream::Stdout, bytes));
            prop_assert_eq!(checker.finish(), None);
        }
    }
}
