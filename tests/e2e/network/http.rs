//! A probe of the `http` kind checks a URL for its status and its body.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use simulator::{Reply, Request, Simulator};

use crate::support::{CLOSED_URL, Sandbox, name_case, origin, serve};

fn site() -> Simulator {
    serve(|request| match request.path.as_str() {
        "/moved" => Reply::whole(302, &[("location", "/health")], ""),
        "/short" => Reply::head(200, &[("content-length", "99")]).send("ok"),
        _ => simulator::by_model(request),
    })
}

#[test]
fn a_passing_url_has_the_time_of_each_phase() {
    let server = site();
    let line = format!("run --url {}/health --expect '^ok$'", origin(&server));
    let record = Sandbox::new().expect(&line, "ok");
    for phase in ["dns_ms", "connect_ms", "first_byte_ms"] {
        assert!(record["metrics"][phase].is_u64(), "{phase}");
    }
}

#[test]
fn each_wrong_response_has_its_reason() {
    let server = site();
    let sandbox = Sandbox::new();
    for (rest, reason) in [
        ("/health --expect ready", "expectation"),
        ("/nowhere", "http-status"),
        ("/moved", "http-status"),
        ("/short", "cut"),
    ] {
        sandbox.expect(&format!("run --url {}{rest}", origin(&server)), reason);
    }
}

#[test]
fn a_closed_port_is_a_failure_to_connect() {
    Sandbox::new().expect(&format!("run --url {CLOSED_URL}"), "connect");
}

#[test]
fn a_url_with_no_scheme_is_a_mistake() {
    Sandbox::new().expect("run --url localhost:80", "config");
}

#[test]
fn a_dripping_body_cannot_extend_the_deadline() {
    let server = serve(|_| Reply::head(200, &[]).repeat("x", Duration::from_millis(50)));
    let line = format!("run --url {} --timeout 1s --format json", server.base_url());
    let record = Sandbox::new().run(&line).exits(2).bounded_by(2000).json();
    assert_eq!(record["reason"], "deadline");
    assert_eq!(record["details"]["phase"], "reading the body");
}

fn echo_path_and_token(request: &Request) -> Reply {
    let body = format!("{} {:?}", request.path, request.header("x-token"));
    Reply::whole(418, &[], body)
}

fn sending_secret(server: &Simulator, secret: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_config(&format!(
        "[probes.api]
         kind = 'http'
         url = '{}?k=${{SECRET}}'
         method = 'put'
         body = 'hi'
         headers = {{ x-token = '${{SECRET}}' }}
         expect.status = [200, 418]",
        server.base_url()
    ));
    sandbox.set("SECRET", secret);
    sandbox
}

#[test]
fn a_configured_request_is_sent_and_its_secrets_stay_secret() {
    let server = serve(echo_path_and_token);
    let record = sending_secret(&server, "hunter2hunter2").expect("run api", "ok");
    assert_eq!(
        record["output"]["stdout"],
        r#"/v1?k=[redacted] Some("[redacted]")"#
    );
    let request = &server.requests()[0];
    assert_eq!(request.method, "PUT");
    assert_eq!(request.body, "hi");
}

#[test]
fn a_variable_cannot_add_a_header() {
    let server = serve(echo_path_and_token);
    sending_secret(&server, "a\r\nx-injected: 1").expect("run api", "config");
}

#[test]
fn headers_that_curl_puts_up_with_are_no_failure() {
    let many: Vec<_> = (0..120).map(|index| format!("x-{index}: y\r\n")).collect();
    for headers in [
        "x-long: one\r\n  two\r\n",
        "x spaced: 1\r\n",
        "x-late : 1\r\n",
        "set-cookie: a=\x01b\r\n",
        &many.concat(),
    ] {
        name_case(headers);
        let response = format!("HTTP/1.1 200 OK\r\n{headers}content-length: 2\r\n\r\nok");
        let server = serve(move |_| Reply::default().send(response.clone()));
        let line = format!("run --url {} --expect '^ok$'", server.base_url());
        Sandbox::new().expect(&line, "ok");
    }
}

/// The simulator always reads a whole request, so it cannot do this.
fn refuse_before_reading(listener: &TcpListener) {
    for mut client in listener.incoming().flatten() {
        let _ = client.read(&mut [0; 512]);
        let _ = client.write_all(b"HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n");
    }
}

#[test]
fn a_refusal_that_comes_before_the_request_is_read_is_heard() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || refuse_before_reading(&listener));

    let sandbox = Sandbox::new();
    let probe = format!("run large-context --base-url http://{address} --model m --retries 0");
    // The refusal races with the write, so each size is tried several times.
    for size in ["80k", "1M", "4M"].repeat(4) {
        sandbox.expect(&format!("{probe} --size {size}"), "too-large");
    }
}
