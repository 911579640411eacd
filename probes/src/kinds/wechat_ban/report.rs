//! The script, `ask.py`, reports in lines of JSON, each of which adds to those before it.

use serde::Deserialize;
use serde_json::Number;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ScriptReport {
    pub phase: Option<String>,
    /// A request may have reached WeChat.
    pub requested: bool,
    /// WeChat answered with this code, which Python does not limit in size.
    pub ret: Option<Number>,
    /// WeChat gave these words with its code.
    pub message: Option<String>,
    pub articles: Option<u64>,
    pub error: Option<ScriptError>,
    /// This is the name of the exception behind the error, or a few words of the script's own.
    #[serde(rename = "kind")]
    pub cause: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScriptError {
    NoLogin,
    NoFeed,
    Tls,
    Offline,
    Connect,
    Cut,
    /// The HTTP status was not 200.
    Status,
    /// The reply was not in the shape that the app expects.
    Shape,
    /// The script met an exception that it did not expect.
    #[serde(other)]
    Broke,
}

impl ScriptReport {
    /// Other lines are passed over, since the interpreter may print before the script has silenced it.
    pub fn parse(stdout: &[u8]) -> Self {
        let mut report = Self::default();
        for line in stdout.split(|byte| *byte == b'\n') {
            if line.starts_with(b"{")
                && let Ok(later) = serde_json::from_slice(line)
            {
                report = report.followed_by(later);
            }
        }
        report
    }

    fn followed_by(self, later: Self) -> Self {
        Self {
            phase: later.phase.or(self.phase),
            requested: later.requested || self.requested,
            ret: later.ret.or(self.ret),
            message: later.message.or(self.message),
            articles: later.articles.or(self.articles),
            error: later.error.or(self.error),
            cause: later.cause.or(self.cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_lines_add_to_earlier_ones_whatever_lies_between() {
        let lines = [
            "a banner",
            r#"{"phase": "reading the app's login"}"#,
            r#"{"phase": "waiting for WeChat", "requested": true}"#,
            r#"["noise"]"#,
            r#"{"error": "cut", "kind": "ChunkedEncodingError"}"#,
            r#"{"ret": 0, "artic"#,
        ];
        let report = ScriptReport::parse(lines.join("\n").as_bytes());
        assert_eq!(report.phase.as_deref(), Some("waiting for WeChat"));
        assert!(report.requested);
        assert_eq!(report.error, Some(ScriptError::Cut));
        assert_eq!(report.cause.as_deref(), Some("ChunkedEncodingError"));
        assert_eq!(report.ret, None);
    }
}
