//! Takes the guard's closing report off the end of a stream.

use memchr::memmem;

const LONGEST_REPORT: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Exited,
    Deadline,
    Cancelled,
    /// The command does not exist.
    Missing,
    /// The container lacks what the guard needs.
    Unfit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trailer {
    pub cause: Cause,
    pub exit_code: i32,
    pub leaked: u32,
    pub clean: bool,
}

pub struct Splitter {
    tag: Vec<u8>,
    /// The end of the stream so far, which may yet turn out to be a trailer.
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
        let found = memmem::find_iter(&self.held, &self.tag).find_map(|start| {
            let report = &self.held[start + self.tag.len()..];
            let length = report
                .iter()
                .take(LONGEST_REPORT)
                .position(|byte| *byte == b'>')?;
            Some((
                start..start + self.tag.len() + length + 1,
                parse(&report[..length])?,
            ))
        });
        if let Some((range, trailer)) = found {
            self.held.drain(range);
            self.trailer = Some(trailer);
        }
        let keep_from = self
            .held
            .len()
            .saturating_sub(self.tag.len() + LONGEST_REPORT);
        let kept = self.held.split_off(keep_from);
        std::mem::replace(&mut self.held, kept)
    }

    pub fn trailer(&self) -> Option<Trailer> {
        self.trailer
    }

    pub fn finish(self) -> Vec<u8> {
        self.held
    }
}

fn parse(report: &[u8]) -> Option<Trailer> {
    let [cause, exit_code, leaked, left] =
        str::from_utf8(report).ok()?.split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let cause = match cause {
        "exited" => Cause::Exited,
        "deadline" => Cause::Deadline,
        "cancelled" => Cause::Cancelled,
        "missing" => Cause::Missing,
        "unfit" => Cause::Unfit,
        _ => return None,
    };
    Some(Trailer {
        cause,
        exit_code: exit_code.parse().ok()?,
        leaked: leaked.parse().ok()?,
        clean: left == "0",
    })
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
            let stream = format!("{own}{}", if has_trailer { "<probe-runner m exited 3 2 0>" } else { "" });
            let mut splitter = Splitter::new("m");
            let mut passed: Vec<u8> = stream.as_bytes().chunks(chunk).flat_map(|bytes| splitter.feed(bytes)).collect();
            let expected = Trailer { cause: Cause::Exited, exit_code: 3, leaked: 2, clean: true };
            prop_assert_eq!(splitter.trailer(), has_trailer.then_some(expected));
            passed.extend(splitter.finish());
            prop_assert_eq!(passed, own.as_bytes());
        }
    }
}
