//! An HTTP server whose replies are scripts of raw bytes, so that it can misbehave as real servers do.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;

const LARGEST_REQUEST: usize = 256 << 20;
const MOST_REMEMBERED: usize = 200;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// The body as JSON, or null.
    pub json: Value,
    /// How many requests came before it.
    pub index: usize,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }
}

enum Step {
    Send(Vec<u8>),
    Pause(Duration),
    /// Sends these bytes again and again, with this pause, until the client goes.
    Repeat(Vec<u8>, Duration),
    Hang,
}

/// The connection closes when the script ends.
#[derive(Default)]
pub struct Reply(Vec<Step>);

impl Reply {
    /// A status line and headers. The body is whatever follows, up to the close.
    pub fn head(status: u16, headers: &[(&str, &str)]) -> Self {
        let headers: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        Self::default().send(format!(
            "HTTP/1.1 {status} Simulated\r\nconnection: close\r\n{headers}\r\n"
        ))
    }

    pub fn whole(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Self {
        let body = body.to_string();
        Self::head(
            status,
            &[headers, &[("content-length", &body.len().to_string())]].concat(),
        )
        .send(body)
    }

    pub fn json(status: u16, body: impl ToString) -> Self {
        Self::whole(status, &[("content-type", "application/json")], body)
    }

    pub fn stream() -> Self {
        Self::head(
            200,
            &[
                ("content-type", "text/event-stream"),
                ("x-request-id", "simulated-request"),
            ],
        )
    }

    pub fn send(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        match self.0.last_mut() {
            Some(Step::Send(earlier)) => earlier.extend(bytes.into()),
            _ => self.0.push(Step::Send(bytes.into())),
        }
        self
    }

    pub fn pause(self, duration: Duration) -> Self {
        self.then(Self(vec![Step::Pause(duration)]))
    }

    pub fn repeat(self, bytes: impl Into<Vec<u8>>, every: Duration) -> Self {
        self.then(Self(vec![Step::Repeat(bytes.into(), every)]))
    }

    /// Stays silent until the client goes.
    pub fn hang(self) -> Self {
        self.then(Self(vec![Step::Hang]))
    }

    pub fn then(mut self, next: Self) -> Self {
        self.0.extend(next.0);
        self
    }
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    tls: Option<Arc<rustls::ServerConfig>>,
    /// How many requests have come, and the first of them.
    requests: Mutex<(usize, Vec<Request>)>,
    stopped: AtomicBool,
}

pub struct Simulator {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Simulator {
    /// Port 0 takes any free one. `tls` is a PEM text with a certificate and its key.
    pub fn bind(
        port: u16,
        tls: Option<&str>,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port))?;
        let tls = tls.map(tls_config).transpose().map_err(io::Error::other)?;
        let shared = Shared {
            script: Box::new(script),
            tls,
            requests: Mutex::default(),
            stopped: false.into(),
        };
        let simulator = Self {
            address: listener.local_addr()?,
            shared: shared.into(),
        };
        let shared = simulator.shared.clone();
        thread::Builder::new().spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.stopped.load(Ordering::Relaxed))
            {
                let shared = shared.clone();
                thread::spawn(move || shared.accept(stream));
            }
        })?;
        Ok(simulator)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared
            .requests
            .lock()
            .expect("no script runs under the lock")
            .1
            .clone()
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn accept(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let Some(tls) = &self.tls else {
            return self.answer(&mut &stream);
        };
        let connection = rustls::ServerConnection::new(tls.clone()).map_err(io::Error::other)?;
        let mut stream = rustls::StreamOwned::new(connection, stream);
        self.answer(&mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    }

    fn answer(&self, stream: &mut (impl Read + Write)) -> io::Result<()> {
        let mut request = read_request(stream)?;
        if let Ok(mut requests) = self.requests.lock() {
            request.index = requests.0;
            requests.0 += 1;
            if request.index < MOST_REMEMBERED {
                requests.1.push(request.clone());
            }
        }
        for step in (self.script)(&request).0 {
            match step {
                Step::Send(bytes) => stream.write_all(&bytes)?,
                Step::Pause(duration) => thread::sleep(duration),
                Step::Repeat(bytes, every) => loop {
                    stream.write_all(&bytes)?;
                    thread::sleep(every);
                },
                Step::Hang => _ = io::copy(stream, &mut io::sink())?,
            }
        }
        stream.flush()
    }
}

fn tls_config(
    pem: &str,
) -> Result<Arc<rustls::ServerConfig>, Box<dyn std::error::Error + Send + Sync>> {
    let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?;
    let builder = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let builder = builder
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    Ok(builder
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(pem.as_bytes())?)?
        .into())
}

fn read_request(stream: &mut impl Read) -> io::Result<Request> {
    let (mut bytes, mut chunk) = (Vec::new(), [0; 16 << 10]);
    loop {
        match stream.read(&mut chunk)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => bytes.extend_from_slice(&chunk[..count]),
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(head_size) = head.parse(&bytes).map_err(io::Error::other)?
        else {
            continue;
        };
        let headers = head.headers.iter().map(|header| {
            (
                header.name.to_owned(),
                String::from_utf8_lossy(header.value).into_owned(),
            )
        });
        let [method, path] =
            [head.method, head.path].map(|text| text.unwrap_or_default().to_owned());
        let mut request = Request {
            method,
            path,
            headers: headers.collect(),
            body: String::new(),
            json: Value::Null,
            index: 0,
        };
        let length = request
            .header("content-length")
            .and_then(|length| length.parse().ok())
            .unwrap_or(0)
            .min(LARGEST_REQUEST);
        let mut body = bytes.split_off(head_size);
        let missing = length.saturating_sub(body.len());
        body.reserve(missing);
        stream.take(missing as u64).read_to_end(&mut body)?;
        request.json = serde_json::from_slice(&body).unwrap_or_default();
        request.body = String::from_utf8_lossy(&body).into_owned();
        return Ok(request);
    }
}
