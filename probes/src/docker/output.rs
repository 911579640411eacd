//! The command's output is passed on as it comes, without the sentry's trailers.

use bollard::container::LogOutput;
use futures_util::StreamExt;
use model::expect::Stream;

use super::container::Frames;
use super::trailer::{Splitter, Trailer};

const OPENING_BYTES: usize = 1024;

/// This is how the output ended.
pub enum OutputEnd {
    Trailer(Trailer),
    /// The opening of the output may hold the engine's complaint.
    NoTrailer {
        opening: Vec<u8>,
    },
}

pub struct OutputReader<F> {
    stdout: Splitter,
    stderr: Splitter,
    opening: Vec<u8>,
    pass_on: F,
}

impl<F: FnMut(Stream, &[u8])> OutputReader<F> {
    pub fn new(mark: &str, pass_on: F) -> Self {
        Self {
            stdout: Splitter::new(mark),
            stderr: Splitter::new(mark),
            opening: Vec::new(),
            pass_on,
        }
    }

    /// Returns when both streams have had their trailer, or when no more can come.
    pub async fn read(&mut self, frames: &mut Frames) {
        while let Some(Ok(frame)) = frames.next().await {
            match &frame {
                LogOutput::StdErr { message } => self.feed(Stream::Stderr, message),
                other => self.feed(Stream::Stdout, other.as_ref()),
            }
            if self.stdout.trailer().is_some() && self.stderr.trailer().is_some() {
                return;
            }
        }
    }

    fn feed(&mut self, stream: Stream, bytes: &[u8]) {
        let room = OPENING_BYTES - self.opening.len();
        self.opening.extend(bytes.iter().take(room));
        let splitter = match stream {
            Stream::Stdout => &mut self.stdout,
            Stream::Stderr => &mut self.stderr,
        };
        let own_bytes = splitter.feed(bytes);
        (self.pass_on)(stream, &own_bytes);
    }

    /// Passes on what was held back in case it became a trailer.
    pub fn finish(mut self) -> OutputEnd {
        let trailer = self.stdout.trailer().or(self.stderr.trailer());
        (self.pass_on)(Stream::Stdout, &self.stdout.finish());
        (self.pass_on)(Stream::Stderr, &self.stderr.finish());
        match trailer {
            Some(trailer) => OutputEnd::Trailer(trailer),
            None => OutputEnd::NoTrailer {
                opening: self.opening,
            },
        }
    }
}
