//! This client writes its requests by hand, so that it can also misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

const LONGEST_SILENCE: Duration = Duration::from_secs(100);

pub struct Connection(BufReader<TcpStream>);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Connection {
    pub fn to(address: &str) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(LONGEST_SILENCE)).unwrap();
        Self(BufReader::new(socket))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// `target` is a method and a path, and `headers` are whole lines.
    pub fn request(&mut self, target: &str, headers: &[&str], body: &str) {
        let mut lines = vec![
            format!("{target} HTTP/1.1"),
            format!("content-length: {}", body.len()),
        ];
        if !headers.iter().any(|line| line.starts_with("host:")) {
            lines.push("host: 127.0.0.1".to_owned());
        }
        lines.extend(headers.iter().map(|&line| line.to_owned()));
        self.send(format!("{}\r\n\r\n{body}", lines.join("\r\n")));
    }

    pub fn answer(&mut self) -> Answer {
        let mut answer = self.head();
        if let Some(length) = answer.header("content-length") {
            answer.body = self.text_of(length.parse().unwrap());
            return answer;
        }
        while let Some(chunk) = self.chunk() {
            answer.body += &chunk;
        }
        answer
    }

    /// Gives the answer with no body yet.
    pub fn head(&mut self) -> Answer {
        let status = self
            .line()
            .split(' ')
            .nth(1)
            .expect("a status line")
            .parse()
            .unwrap();
        let mut headers = Vec::new();
        while let Some((name, value)) = self.line().split_once(": ") {
            headers.push((name.to_lowercase(), value.to_owned()));
        }
        let body = String::new();
        Answer {
            status,
            headers,
            body,
        }
    }

    pub fn chunk(&mut self) -> Option<String> {
        let length = usize::from_str_radix(&self.line(), 16).unwrap();
        let chunk = self.text_of(length);
        self.line();
        (length > 0).then_some(chunk)
    }

    pub fn is_closed_by_server(&mut self) -> bool {
        self.0.fill_buf().is_ok_and(<[u8]>::is_empty)
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    fn text_of(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(known, _)| known == name)?;
        Some(value)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.body.contains(text), "no {text:?} in {self:?}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.body.contains(text), "{text:?} in {self:?}");
        self
    }

    #[track_caller]
    pub fn came_from(self, provider: &str) -> Self {
        assert_eq!(
            self.header("x-probe-runner-provider"),
            Some(provider),
            "{self:?}"
        );
        self
    }
}
