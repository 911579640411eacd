//! A complaint is a provider's error as it came. Its numbers have meanings apart from its words.

use std::time::Duration;

use super::rule::Meaning;
use super::wording::Wording;
use crate::reason::Reason;

const MINIMAX_INVALID_PARAMETERS: i64 = 2013;

#[derive(Default)]
pub struct Complaint<'a> {
    /// This is an HTTP status of 400 or more.
    pub status: Option<u16>,
    /// This is the provider's own number for the error.
    pub code: Option<i64>,
    pub text: &'a str,
    /// A header or a field asks for this wait.
    pub wait: Option<Duration>,
    /// It is not in an API's shape, so it may come from something in front of the provider.
    pub is_unstructured: bool,
}

impl Complaint<'_> {
    pub(super) fn meaning_of_code(&self) -> Option<Meaning> {
        let code = self.code.or_else(|| self.code_at_end_of_text())?;
        // These are the numbers of MiniMax and Zhipu, which both send them under misleading types and statuses.
        let reason = match (code, self.status) {
            (1008 | 1113 | 1309, _) | (1304 | 1308 | 1310 | 2056, None | Some(400..500)) => {
                Reason::Quota
            }
            (_, Some(500..)) => return None,
            (1302 | 1303 | 1041 | 2045, _) | (1002, None) => Reason::RateLimit,
            (1026 | 1027 | 1301, _) => Reason::Refused,
            (1039 | 1261, _) => Reason::TooLarge,
            (1004 | 2049, _) => Reason::Auth,
            (1001, None) => Reason::Deadline,
            _ => return None,
        };
        Some(Meaning::Is(reason))
    }

    fn code_at_end_of_text(&self) -> Option<i64> {
        // A server's own fault may end with any number.
        if matches!(self.status, Some(500..)) {
            return None;
        }
        // On the Messages wire, MiniMax puts its number in brackets at the end of the message.
        let (_, code) = self.text.trim_end().strip_suffix(')')?.rsplit_once('(')?;
        code.parse().ok()
    }

    pub(super) fn meaning_of_status(&self, wording: &Wording) -> Meaning {
        match self.status {
            None if self.code == Some(MINIMAX_INVALID_PARAMETERS) => Meaning::BadRequest,
            Some(400 | 422) => Meaning::BadRequest,
            Some(402) => Meaning::Allowance,
            // This comes from something in front of the provider, not from a check of the key.
            Some(403) if self.is_unstructured || wording.is_empty() => {
                Meaning::Is(Reason::HttpStatus)
            }
            Some(401 | 403) => Meaning::Is(Reason::Auth),
            Some(404 | 405 | 407 | 410 | 415) => Meaning::Is(Reason::Config),
            Some(408) => Meaning::Is(Reason::Deadline),
            Some(413) => Meaning::Is(Reason::TooLarge),
            Some(429) => Meaning::Is(Reason::RateLimit),
            Some(503 | 529) => Meaning::Is(Reason::Overloaded),
            Some(400..500) => Meaning::Is(Reason::HttpStatus),
            _ => Meaning::Is(Reason::ServerError),
        }
    }
}
