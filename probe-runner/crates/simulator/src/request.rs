//! This module reads one HTTP request from a connection.

use std::io::{self, Read};

use serde_json::Value;

pub(crate) const BYTES_PER_TOKEN: usize = 4;
const LARGEST_BODY_BYTES: usize = 256 << 20;
const CHUNK_BYTES: usize = 16 << 10;
const MOST_HEADERS: usize = 64;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// This is the body as JSON, or null if it is not JSON.
    pub json: Value,
    /// This many requests came before it.
    pub index: usize,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// Gives the code words that a probe has hidden in its prompt, in their order.
    pub fn code_words(&self) -> Vec<&str> {
        self.body
            .split("code word is ")
            .skip(1)
            .filter_map(|rest| rest.split('.').next())
            .collect()
    }

    pub(crate) fn wants_stream(&self) -> bool {
        self.json["stream"] == true
    }

    pub(crate) fn prompt_tokens(&self) -> usize {
        self.body.len() / BYTES_PER_TOKEN
    }

    pub(crate) fn read(client: &mut impl Read) -> io::Result<Self> {
        let mut received = Vec::new();
        let mut chunk = [0; CHUNK_BYTES];
        loop {
            let count = client.read(&mut chunk)?;
            if count == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            received.extend_from_slice(&chunk[..count]);
            if let Some((mut request, head_size)) = Self::parse_head(&received)? {
                request.read_body(received.split_off(head_size), client)?;
                return Ok(request);
            }
        }
    }

    /// Gives a request with no body yet and the size of its head, once the head is complete.
    fn parse_head(received: &[u8]) -> io::Result<Option<(Self, usize)>> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let status = head.parse(received).map_err(io::Error::other)?;
        let httparse::Status::Complete(head_size) = status else {
            return Ok(None);
        };
        let request = Self {
            method: head.method.unwrap_or_default().to_owned(),
            path: head.path.unwrap_or_default().to_owned(),
            headers: head.headers.iter().map(name_and_value).collect(),
            body: String::new(),
            json: Value::Null,
            index: 0,
        };
        Ok(Some((request, head_size)))
    }

    /// `body` holds the bytes that arrived together with the head.
    fn read_body(&mut self, mut body: Vec<u8>, client: &mut impl Read) -> io::Result<()> {
        let length = self.stated_length().unwrap_or(0).min(LARGEST_BODY_BYTES);
        let missing = length.saturating_sub(body.len());
        body.reserve(missing);
        client.take(missing as u64).read_to_end(&mut body)?;
        self.json = serde_json::from_slice(&body).unwrap_or_default();
        self.body = String::from_utf8_lossy_owned(body);
        Ok(())
    }

    fn stated_length(&self) -> Option<usize> {
        self.header("content-length")?.parse().ok()
    }
}

fn name_and_value(header: &httparse::Header) -> (String, String) {
    let value = String::from_utf8_lossy(header.value);
    (header.name.to_owned(), value.into_owned())
}
