//! The guard keeps its connections to a provider open.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use super::rig::{CHAT, question};
use crate::support::{Guard, Sandbox};

struct Peer(BufReader<TcpStream>);

impl Peer {
    fn accept(listener: &TcpListener) -> Self {
        Self(BufReader::new(listener.accept().unwrap().0))
    }

    fn read_request(&mut self) {
        let mut length = 0;
        for line in self.0.by_ref().lines().map(Result::unwrap) {
            if line.is_empty() {
                break;
            }
            if let Some(stated) = line.strip_prefix("content-length: ") {
                length = stated.parse().unwrap();
            }
        }
        self.0.read_exact(&mut vec![0; length]).unwrap();
    }

    fn answer_request(&mut self) {
        self.read_request();
        let body = r#"{"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]}"#;
        let reply = format!(
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.0.get_mut().write_all(reply.as_bytes()).unwrap();
    }
}

fn guard_in_front_of(provider: impl FnOnce(TcpListener) + Send + 'static) -> Guard {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || provider(listener));
    Guard::start(Sandbox::with_config(&format!(
        "providers.main.base_url = 'http://{address}'"
    )))
}

/// The provider drops its first connection this long after the second request, and answers on the next.
fn dropping_a_connection_after(work: Duration) -> Guard {
    guard_in_front_of(move |listener| {
        let mut first = Peer::accept(&listener);
        first.answer_request();
        first.read_request();
        thread::sleep(work);
        drop(first);
        Peer::accept(&listener).answer_request();
    })
}

#[test]
fn calls_share_one_connection_to_the_provider() {
    let guard = guard_in_front_of(|listener| {
        let mut peer = Peer::accept(&listener);
        for _ in 0..3 {
            peer.answer_request();
        }
    });
    for _ in 0..3 {
        guard.post(CHAT, &[], &question("m")).is(200).says("hi");
    }
    assert_eq!(guard.stop().reasons(), ["ok"; 3]);
}

#[test]
fn a_connection_that_was_being_closed_costs_no_attempt() {
    let guard = dropping_a_connection_after(Duration::ZERO);
    for _ in 0..2 {
        guard.post(CHAT, &[], &question("m")).is(200);
    }
    assert_eq!(guard.stop().reasons(), ["ok"; 2]);
}

#[test]
fn a_request_that_the_provider_may_have_worked_on_is_not_silently_repeated() {
    let guard = dropping_a_connection_after(Duration::from_millis(1500));
    guard.post("/main/batches", &[], &question("m")).is(200);
    guard.post("/main/batches", &[], &question("m")).is(424);
}
