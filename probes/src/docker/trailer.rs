//! The sentry ends each stream with a trailer, which says how the command ended. This takes it off again.

use std::ops::Range;

use memchr::memmem;

const LONGEST_REPORT: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Exited,
    Deadline,
    Cancelled,
    /// The command does not exist.
    Missing,
    /// The container lacks what the sentry needs.
    Unfit,
}

impl Cause {
    fn named(word: &str) -> Option<Self> {
        match word {
            "exited" => Some(Self::Exited),
            "deadline" => Some(Self::Deadline),
            "cancelled" => Some(Self::Cancelled),
            "missing" => Some(Self::Missing),
            "unfit" => Some(Self::Unfit),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trailer {
    pub cause: Cause,
    pub exit_code: i32,
    pub leaked: u32,
    /// The sentry saw that nothing was left.
    pub is_clean: bool,
}

impl Trailer {
    fn parse(report: &[u8]) -> Option<Self> {
        let words: Vec<&str> = str::from_utf8(report).ok()?.split(' ').collect();
        let [cause, exit_code, leaked, left] = words[..] else {
            return None;
        };
        Some(Self {
            cause: Cause::named(cause)?,
            exit_code: exit_code.parse().ok()?,
            leaked: leaked.parse().ok()?,
            is_clean: left == "0",
        })
    }
}

struct Found {
    trailer: Trailer,
    place: Range<usize>,
}

pub struct Splitter {
    tag: Vec<u8>,
    /// This is the end of the stream so far, which may yet turn out to be a trailer.
    held: Vec<u8>,
    trailer: Option<Trailer>,
}

impl Splitter {
    pub fn new(mark: &str) -> Self {
        Self {
            tag: format!("<probe-runner {mark} ").into(),
            held: Vec::new(),
            trailer: None,
        }
    }

    /// Returns the bytes that are now known to be the command's own.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(bytes);
        let found =
            memmem::find_iter(&self.held, &self.tag).find_map(|start| self.trailer_at(start));
        if let Some(Found { trailer, place }) = found {
            self.held.drain(place);
            self.trailer = Some(trailer);
        }
        let longest_trailer = self.tag.len() + LONGEST_REPORT;
        let own_length = self.held.len().saturating_sub(longest_trailer);
        let still_held = self.held.split_off(own_length);
        std::mem::replace(&mut self.held, still_held)
    }

    fn trailer_at(&self, start: usize) -> Option<Found> {
        let report_start = start + self.tag.len();
        let rest = &self.held[report_start..];
        let length = rest
            .iter()
            .take(LONGEST_REPORT)
            .position(|byte| *byte == b'>')?;
        let end = report_start + length + ">".len();
        Some(Found {
            trailer: Trailer::parse(&rest[..length])?,
            place: start..end,
        })
    }

    pub fn trailer(&self) -> Option<Trailer> {
        self.trailer
    }

    pub fn finish(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(256))]

        #[test]
        fn output_passes_whole_and_the_trailer_is_found(
            own in "(<probe-runner |m |<probe-runner other exited 0 0 0>|exited |7 |\n|\\PC){0,40}",
            has_trailer: bool,
            chunk in 1..90usize,
        ) {
            let mut stream = own.clone();
            if has_trailer {
                stream += "<probe-runner m exited 3 2 0>";
            }
            let mut splitter = Splitter::new("m");
            let mut passed = Vec::new();
            for bytes in stream.as_bytes().chunks(chunk) {
                passed.extend(splitter.feed(bytes));
            }
            let expected = Trailer { cause: Cause::Exited, exit_code: 3, leaked: 2, is_clean: true };
            prop_assert_eq!(splitter.trailer(), has_trailer.then_some(expected));
            passed.extend(splitter.finish());
            prop_assert_eq!(passed, own.as_bytes());
        }
    }
}
