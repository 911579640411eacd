//! The server gives each connection a thread, reads one request from it, and plays the reply that
//! a script chooses.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use crate::reply::Reply;
use crate::request::Request;
use crate::tls::Acceptor;

const MOST_REMEMBERED: usize = 200;

/// It stops listening when it is dropped.
pub struct Simulator {
    address: SocketAddr,
    server: Arc<Server>,
}

impl Simulator {
    /// Port 0 takes any free one. `tls` is a PEM text with a certificate and its key.
    pub fn bind(
        port: u16,
        tls: Option<&str>,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port))?;
        let server = Arc::new(Server {
            script: Box::new(script),
            tls: tls.map(Acceptor::from_pem).transpose()?,
            log: Mutex::default(),
            is_stopped: AtomicBool::new(false),
        });
        let simulator = Self {
            address: listener.local_addr()?,
            server: Arc::clone(&server),
        };
        thread::Builder::new().spawn(move || server.listen(&listener))?;
        Ok(simulator)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Gives the requests in the order in which they came, up to the first 200.
    pub fn requests(&self) -> Vec<Request> {
        self.server.log().earliest.clone()
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.server.is_stopped.store(true, Ordering::Relaxed);
        // The listening thread looks at the flag only when a connection wakes it.
        let _ = TcpStream::connect(self.address);
    }
}

/// The threads of one simulator share this.
struct Server {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    tls: Option<Acceptor>,
    log: Mutex<RequestLog>,
    is_stopped: AtomicBool,
}

impl Server {
    fn listen(self: Arc<Self>, listener: &TcpListener) {
        for client in listener.incoming().flatten() {
            if self.is_stopped.load(Ordering::Relaxed) {
                return;
            }
            let server = Arc::clone(&self);
            thread::spawn(move || server.serve(client));
        }
    }

    fn serve(&self, mut client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let Some(tls) = &self.tls else {
            return self.answer(&mut client);
        };
        let mut client = tls.accept(client)?;
        self.answer(&mut client)?;
        client.conn.send_close_notify();
        client.flush()
    }

    fn answer(&self, client: &mut (impl Read + Write)) -> io::Result<()> {
        let mut request = Request::read(client)?;
        self.log().number_and_remember(&mut request);
        let reply = (self.script)(&request);
        reply.play(client)
    }

    fn log(&self) -> MutexGuard<'_, RequestLog> {
        self.log.lock().expect("no script runs under the lock")
    }
}

#[derive(Default)]
struct RequestLog {
    count: usize,
    earliest: Vec<Request>,
}

impl RequestLog {
    fn number_and_remember(&mut self, request: &mut Request) {
        request.index = self.count;
        self.count += 1;
        if self.earliest.len() < MOST_REMEMBERED {
            self.earliest.push(request.clone());
        }
    }
}
