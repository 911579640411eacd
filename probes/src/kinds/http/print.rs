//! A body goes to stdout as UTF-8, where the supervisor checks and keeps it like a command's output.

use std::io::Write;

use hyper::HeaderMap;
use hyper::body::Bytes;
use model::expect::Need;
use model::finding::Failure;
use model::reason::Reason;

use crate::net::Body;
use crate::net::charset::{ContentType, Transcoder, UnknownCharset};

/// A flaw keeps some patterns from being checked on a body.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("the body is encoded as `{0}`, which we cannot decode")]
    UnknownCoding(String),
    #[error(transparent)]
    DamagedCompression(Failure),
    #[error(transparent)]
    UnknownCharset(UnknownCharset),
    #[error(
        "the body is not text: it is binary, compressed, or in a charset that it does not declare"
    )]
    NotText,
    #[error("the body is not valid {charset}")]
    Malformed { charset: &'static str },
}

impl Flaw {
    /// Says whether patterns with this need cannot be checked.
    pub fn defeats(&self, need: Need) -> bool {
        match self {
            Self::UnknownCoding(_) | Self::DamagedCompression(_) | Self::UnknownCharset(_) => true,
            Self::NotText => need >= Need::RuleOutAscii,
            Self::Malformed { .. } => need >= Need::ReadUnicode,
        }
    }

    fn of_text(transcoder: &Transcoder) -> Option<Self> {
        if transcoder.has_nul() {
            return Some(Self::NotText);
        }
        let charset = transcoder.malformed_as()?;
        Some(Self::Malformed { charset })
    }
}

/// This is what became of a body on its way to stdout.
#[derive(Default)]
pub struct Printed {
    pub size: u64,
    pub flaw: Option<Flaw>,
}

impl Printed {
    /// Damaged compression ends the body, and fails only a probe that has to read it.
    async fn next_chunk(&mut self, body: &mut Body) -> Result<Option<Bytes>, Failure> {
        match body.next_chunk().await {
            Ok(Some(chunk)) => {
                self.size += chunk.len() as u64;
                Ok(Some(chunk))
            }
            Ok(None) => Ok(None),
            Err(damage) if damage.reason == Reason::Protocol => {
                self.flaw = Some(Flaw::DamagedCompression(damage));
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }
}

pub async fn print_body(headers: &HeaderMap, mut body: Body) -> Result<Printed, Failure> {
    let mut printed = Printed::default();
    if let Some(coding) = body.unknown_coding() {
        printed.flaw = Some(Flaw::UnknownCoding(coding.to_owned()));
    }

    let content_type = ContentType::of(headers);
    let mut opening = Vec::new();
    while opening.len() < content_type.opening_bytes()
        && let Some(chunk) = printed.next_chunk(&mut body).await?
    {
        opening.extend_from_slice(&chunk);
    }
    let mut transcoder = match content_type.transcoder(&opening) {
        Ok(transcoder) => transcoder,
        Err(charset) => {
            printed.flaw = Some(Flaw::UnknownCharset(charset));
            Transcoder::default()
        }
    };

    print(&transcoder.convert(&opening));
    while let Some(chunk) = printed.next_chunk(&mut body).await? {
        print(&transcoder.convert(&chunk));
    }
    print(&transcoder.finish());
    if printed.flaw.is_none() {
        printed.flaw = Flaw::of_text(&transcoder);
    }
    Ok(printed)
}

fn print(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    // The write fails only when the supervisor has gone, and then nobody is left to tell.
    let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
}
