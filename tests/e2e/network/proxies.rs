//! Requests go through the proxy that is set, except to loopback and to excepted hosts.

use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use simulator::{Reply, Simulator};

use super::authority::secure_server;
use crate::support::{CLOSED_URL, Sandbox, origin, serve};

/// It answers a client's greeting, and gives what it heard.
type Handshake = fn(&mut TcpStream) -> String;

fn http_handshake(client: &mut TcpStream) -> String {
    let head = BufReader::new(&*client)
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    head
}

fn socks_handshake(client: &mut TcpStream) -> String {
    const NO_AUTHENTICATION: &[u8] = &[5, 0];
    const CONNECTED: &[u8] = &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    let mut heard = String::new();
    for answer in [NO_AUTHENTICATION, CONNECTED] {
        let mut bytes = [0; 300];
        let count = client.read(&mut bytes).unwrap();
        heard += &String::from_utf8_lossy(&bytes[..count]);
        client.write_all(answer).unwrap();
    }
    heard
}

/// This proxy takes one client, and leads it to one server whatever it asks for.
struct Tunnel {
    port: u16,
    greeting: mpsc::Receiver<String>,
}

impl Tunnel {
    fn to(server_port: u16, handshake: Handshake) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, greeting) = mpsc::channel();
        thread::spawn(move || {
            let (mut client, _) = listener.accept().unwrap();
            sender.send(handshake(&mut client)).unwrap();
            let server = TcpStream::connect(("127.0.0.1", server_port)).unwrap();
            relay(&client, &server);
        });
        Self { port, greeting }
    }
}

fn relay(client: &TcpStream, server: &TcpStream) {
    thread::scope(|scope| {
        for (mut from, mut to) in [(client, server), (server, client)] {
            scope.spawn(move || io::copy(&mut from, &mut to));
        }
    });
}

/// Probes an HTTPS server through a proxy whose URL starts so, and gives what the proxy heard.
fn greeting_through(url_start: &str, handshake: Handshake) -> String {
    let mut sandbox = Sandbox::new();
    let server = secure_server(&sandbox, "api.test", 2100);
    let tunnel = Tunnel::to(server.port(), handshake);
    sandbox.set(
        "HTTPS_PROXY",
        format!("{url_start}127.0.0.1:{}", tunnel.port),
    );
    sandbox.expect("run --url https://api.test/health --ca-file ca.pem", "ok");
    tunnel.greeting.recv().unwrap()
}

fn echoing_the_path() -> Simulator {
    serve(|request| Reply::whole(200, &[], &request.path))
}

fn with_a_dead_proxy() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("http_proxy", CLOSED_URL);
    sandbox
}

#[test]
fn https_is_tunnelled_through_an_http_proxy_with_its_password() {
    let greeting = greeting_through("http://me:pass@", http_handshake);
    assert!(greeting.contains("Basic bWU6cGFzcw=="), "{greeting}");
}

#[test]
fn https_is_tunnelled_through_a_socks_proxy_that_resolves_the_name() {
    let greeting = greeting_through("socks5h://", socks_handshake);
    assert!(greeting.contains("api.test"), "{greeting:?}");
}

#[test]
fn the_proxy_setting_is_followed() {
    let proxy = echoing_the_path();
    let sandbox = Sandbox::with_config(&format!("proxy = '{}'", origin(&proxy)));
    let line = "run --url http://api.test/x --expect '^http://api.test/x$'";
    sandbox.expect(line, "ok");
}

#[test]
fn a_dead_proxy_means_that_we_are_offline() {
    with_a_dead_proxy().expect("run --url http://api.test/x", "offline");
}

#[test]
fn loopback_is_always_direct() {
    let server = echoing_the_path();
    let line = format!("run --url {} --expect '^/v1$'", server.base_url());
    with_a_dead_proxy().expect(&line, "ok");
}

#[test]
fn no_proxy_excepts_a_domain() {
    let mut sandbox = with_a_dead_proxy();
    sandbox.set("NO_PROXY", "localhost, .inner.test");
    let line = "run --url http://a.inner.test --dry-run --format json";
    assert_eq!(sandbox.run(line).json()["proxy"], "none");
}
