//! The `http` kind, TLS and proxies.

use std::io::{BufRead, BufReader, Read, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use simulator::{Reply, Simulator};

use crate::support::*;

/// A server whose certificate is for `name` until `last_year`, signed by the CA in `ca.pem`.
fn secure_server(sandbox: &Sandbox, name: &str, last_year: i32) -> Simulator {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (mut leaf, key) = (
        CertificateParams::new([name.to_owned()]).unwrap(),
        KeyPair::generate().unwrap(),
    );
    leaf.not_after = date_time_ymd(last_year, 1, 1);
    sandbox.write("ca.pem", authority.pem());
    Simulator::bind(
        0,
        Some(&(leaf.signed_by(&key, &authority).unwrap().pem() + &key.serialize_pem())),
        simulator::by_model,
    )
    .unwrap()
}

/// A proxy that reads a client's greeting with `greet`, passes on what that returns, and then leads to `port`.
fn proxy(port: u16, greet: fn(&mut TcpStream) -> String) -> (u16, mpsc::Receiver<String>) {
    let (listener, (sender, greetings)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let own_port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        sender.send(greet(&mut client)).unwrap();
        let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| copy(&mut &client, &mut &server));
            copy(&mut &server, &mut &client)
        })
    });
    (own_port, greetings)
}

#[test]
fn a_url_is_checked_for_status_and_body() {
    let server = serve(|request| match request.path.as_str() {
        "/moved" => Reply::whole(302, &[("location", "/health")], ""),
        "/short" => Reply::head(200, &[("content-length", "99")]).send("ok"),
        _ => simulator::by_model(request),
    });
    let (sandbox, url) = (
        Sandbox::new(),
        format!("run --url http://127.0.0.1:{}", server.port()),
    );
    let metrics = &sandbox.expect(&format!("{url}/health --expect '^ok$'"), "ok")["metrics"];
    assert!(
        ["dns_ms", "connect_ms", "first_byte_ms"]
            .iter()
            .all(|phase| metrics[phase].is_u64())
    );
    for (rest, reason) in [
        ("/health --expect ready", "expectation"),
        ("/nowhere", "http-status"),
        ("/moved", "http-status"),
        ("/short", "cut"),
    ] {
        sandbox.expect(&format!("{url}{rest}"), reason);
    }
    sandbox.expect(&format!("run --url {CLOSED_URL}"), "connect");
    sandbox.expect("run --url localhost:80", "config");
}

#[test]
fn a_dripping_body_cannot_extend_the_deadline() {
    let server = serve(|_| Reply::head(200, &[]).repeat("x", Duration::from_millis(50)));
    let record = Sandbox::new()
        .run(&format!(
            "run --url {} --timeout 1s --format json",
            server.base_url()
        ))
        .exits(2)
        .bounded_by(2000)
        .json();
    assert_eq!(
        [&record["reason"], &record["details"]["phase"]],
        ["deadline", "reading the body"]
    );
}

#[test]
fn a_configured_request_is_sent_and_its_secrets_stay_secret() {
    let server = serve(|request| {
        Reply::whole(
            418,
            &[],
            format!("{} {:?}", request.path, request.header("x-token")),
        )
    });
    let mut sandbox = Sandbox::with_config(&format!(
        "probes.api = {{ kind = 'http', url = '{}?k=${{SECRET}}', method = 'put', body = 'hi', headers = {{ x-token = '${{SECRET}}' }}, expect.status = [200, 418] }}",
        server.base_url()
    ));
    sandbox.set("SECRET", "hunter2hunter2");
    assert_eq!(
        sandbox.expect("run api", "ok")["output"]["stdout"],
        "/v1?k=[redacted] Some(\"[redacted]\")"
    );
    assert_eq!(
        [&server.requests()[0].method, &server.requests()[0].body],
        ["PUT", "hi"]
    );
    sandbox.set("SECRET", "a\r\nx-injected: 1");
    sandbox.expect("run api", "config");
}

#[test]
fn certificates_are_verified() {
    let sandbox = Sandbox::new();
    for (name, last_year, trust, reason) in [
        ("localhost", 2100, true, "ok"),
        ("localhost", 2100, false, "tls"),
        ("other.test", 2100, true, "tls"),
        ("localhost", 2020, true, "tls"),
    ] {
        let server = secure_server(&sandbox, name, last_year);
        let (origin, trust) = (
            format!("https://localhost:{}", server.port()),
            if trust { "--ca-file ca.pem" } else { "" },
        );
        sandbox.expect(
            &format!("run large-context --base-url {origin}/v1 --model m --retries 0 {trust}"),
            reason,
        );
        let record = sandbox.expect(&format!("run --url {origin}/health {trust}"), reason);
        assert_eq!(
            record["metrics"]["cert_days_left"].as_i64() > Some(10_000),
            reason == "ok"
        );
    }
}

#[test]
fn https_is_tunnelled_through_http_and_socks_proxies() {
    let connect: fn(&mut TcpStream) -> String = |client| {
        let head = BufReader::new(&*client)
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        head
    };
    let socks: fn(&mut TcpStream) -> String = |client| {
        let mut heard = String::new();
        for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            let mut bytes = [0; 300];
            let count = client.read(&mut bytes).unwrap();
            heard += &String::from_utf8_lossy(&bytes[..count]);
            client.write_all(answer).unwrap();
        }
        heard
    };
    for (scheme, greet, sign) in [
        ("http://me:pass@", connect, "Basic bWU6cGFzcw=="),
        ("socks5h://", socks, "api.test"),
    ] {
        let mut sandbox = Sandbox::new();
        let server = secure_server(&sandbox, "api.test", 2100);
        let (port, greetings) = proxy(server.port(), greet);
        sandbox.set("HTTPS_PROXY", format!("{scheme}127.0.0.1:{port}"));
        sandbox.expect("run --url https://api.test/health --ca-file ca.pem", "ok");
        assert!(greetings.recv().unwrap().contains(sign));
    }
}

#[test]
fn the_proxy_setting_is_followed_and_loopback_is_always_direct() {
    let forwarder = serve(|request| Reply::whole(200, &[], &request.path));
    let mut sandbox =
        Sandbox::with_config(&format!("proxy = 'http://127.0.0.1:{}'", forwarder.port()));
    sandbox.expect(
        "run --url http://api.test/x --expect '^http://api.test/x$'",
        "ok",
    );
    sandbox.configure("");
    sandbox.set("http_proxy", CLOSED_URL);
    sandbox.expect("run --url http://api.test/x", "offline");
    sandbox.expect(
        &format!("run --url {} --expect '^/v1$'", forwarder.base_url()),
        "ok",
    );
    sandbox.set("NO_PROXY", "localhost, .inner.test");
    assert_eq!(
        sandbox
            .run("run --url http://a.inner.test --dry-run --format json")
            .json()["proxy"],
        "none"
    );
}

#[test]
fn headers_that_curl_puts_up_with_are_no_failure() {
    let many: String = (0..120)
        .map(|number| format!("x-{number}: y\r\n"))
        .collect();
    for headers in [
        "x-long: one\r\n  two\r\n",
        "x spaced: 1\r\n",
        "x-late : 1\r\n",
        "set-cookie: a=\x01b\r\n",
        &many,
    ] {
        let reply = format!("HTTP/1.1 200 OK\r\n{headers}content-length: 2\r\n\r\nok");
        let server = serve(move |_| Reply::default().send(reply.clone()));
        Sandbox::new().expect(
            &format!("run --url {} --expect '^ok$'", server.base_url()),
            "ok",
        );
    }
}

#[test]
fn a_refusal_that_comes_before_the_request_is_read_is_heard() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = client.read(&mut [0; 512]);
            let _ = client.write_all(b"HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n");
        }
    });
    let sandbox = Sandbox::new();
    for size in ["80k", "1M", "4M"].repeat(4) {
        let line = format!(
            "run large-context --base-url http://{address} --model m --size {size} --retries 0"
        );
        sandbox.expect(&line, "too-large");
    }
}

#[test]
fn a_self_signed_certificate_can_be_its_own_ca_file_with_name_and_dates_still_checked() {
    let sandbox = Sandbox::new();
    let self_signed = |common_name: &str, other_names: &[&str], years: [i32; 2]| {
        let names: Vec<_> = other_names.iter().map(|name| (*name).to_owned()).collect();
        let mut certificate = CertificateParams::new(names).unwrap();
        certificate.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        certificate
            .distinguished_name
            .push(rcgen::DnType::CommonName, common_name);
        [certificate.not_before, certificate.not_after] =
            years.map(|year| date_time_ymd(year, 1, 1));
        let key = KeyPair::generate().unwrap();
        (
            certificate.self_signed(&key).unwrap().pem(),
            key.serialize_pem(),
        )
    };
    for (common_name, other_names, years, is_listed, reason) in [
        ("localhost", &[][..], [2020, 2100], true, "ok"),
        ("anything", &["localhost"], [2020, 2100], true, "ok"),
        ("other.test", &[], [2020, 2100], true, "tls"),
        ("localhost", &["other.test"], [2020, 2100], true, "tls"),
        ("localhost", &[], [2019, 2020], true, "tls"),
        ("localhost", &[], [2099, 2100], true, "tls"),
        ("localhost", &[], [2020, 2100], false, "tls"),
    ] {
        let (certificate, key) = self_signed(common_name, other_names, years);
        let server =
            Simulator::bind(0, Some(&format!("{certificate}{key}")), simulator::by_model).unwrap();
        sandbox.write(
            "ca.pem",
            if is_listed {
                certificate
            } else {
                self_signed(common_name, other_names, years).0
            },
        );
        sandbox.expect(
            &format!(
                "run --url https://localhost:{}/health --ca-file ca.pem",
                server.port()
            ),
            reason,
        );
    }
}
