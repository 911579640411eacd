//! Certificates are verified.

use std::ops::Range;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair, date_time_ymd};
use simulator::Simulator;

use super::authority::{secure_server, serve_with};
use crate::support::{Sandbox, name_case};

const TRUST_THE_CA: &str = "--ca-file ca.pem";

/// Probes a server at `localhost` with both kinds that speak TLS.
#[track_caller]
fn assert_judged(name: &str, last_year: i32, flags: &str, reason: &str) {
    let sandbox = Sandbox::new();
    let server = secure_server(&sandbox, name, last_year);
    let origin = format!("https://localhost:{}", server.port());
    let llm = format!("run large-context --base-url {origin}/v1 --model m --retries 0 {flags}");
    sandbox.expect(&llm, reason);

    let record = sandbox.expect(&format!("run --url {origin}/health {flags}"), reason);
    let days_left = record["metrics"]["cert_days_left"].as_i64();
    let is_valid_for_long = days_left.is_some_and(|days| days > 10_000);
    assert_eq!(is_valid_for_long, reason == "ok", "{days_left:?}");
}

#[test]
fn a_certificate_from_a_trusted_authority_passes() {
    assert_judged("localhost", 2100, TRUST_THE_CA, "ok");
}

#[test]
fn a_certificate_from_an_unknown_authority_fails() {
    assert_judged("localhost", 2100, "", "tls");
}

#[test]
fn a_certificate_for_another_name_fails() {
    assert_judged("other.test", 2100, TRUST_THE_CA, "tls");
}

#[test]
fn an_expired_certificate_fails() {
    assert_judged("localhost", 2020, TRUST_THE_CA, "tls");
}

#[derive(Debug)]
struct SelfSigned {
    common_name: &'static str,
    other_names: &'static [&'static str],
    years: Range<i32>,
}

const SOUND: SelfSigned = SelfSigned {
    common_name: "localhost",
    other_names: &[],
    years: 2020..2100,
};

impl SelfSigned {
    fn sign_with(&self, key: &KeyPair) -> String {
        let names: Vec<_> = self.other_names.iter().map(ToString::to_string).collect();
        let mut certificate = CertificateParams::new(names).unwrap();
        certificate.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        certificate
            .distinguished_name
            .push(DnType::CommonName, self.common_name);
        certificate.not_before = date_time_ymd(self.years.start, 1, 1);
        certificate.not_after = date_time_ymd(self.years.end, 1, 1);
        certificate.self_signed(key).unwrap().pem()
    }

    /// Serves this certificate, and probes with the very same one as the CA file.
    #[track_caller]
    fn assert_judged(&self, reason: &str) {
        name_case(self);
        let key = KeyPair::generate().unwrap();
        let certificate = self.sign_with(&key);
        assert_judged_trusting(&serve_with(&certificate, &key), &certificate, reason);
    }
}

#[track_caller]
fn assert_judged_trusting(server: &Simulator, trusted_pem: &str, reason: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("ca.pem", trusted_pem);
    let url = format!("https://localhost:{}/health", server.port());
    sandbox.expect(&format!("run --url {url} {TRUST_THE_CA}"), reason);
}

#[test]
fn a_self_signed_certificate_can_be_its_own_ca_file() {
    SOUND.assert_judged("ok");
}

#[test]
fn a_self_signed_certificates_name_is_still_checked() {
    for (common_name, other_names, reason) in [
        ("anything", &["localhost"][..], "ok"),
        ("other.test", &[], "tls"),
        ("localhost", &["other.test"], "tls"),
    ] {
        let certificate = SelfSigned {
            common_name,
            other_names,
            ..SOUND
        };
        certificate.assert_judged(reason);
    }
}

#[test]
fn a_self_signed_certificates_dates_are_still_checked() {
    for years in [2019..2020, 2099..2100] {
        SelfSigned { years, ..SOUND }.assert_judged("tls");
    }
}

#[test]
fn a_self_signed_certificate_does_not_pass_for_its_twin() {
    let key = KeyPair::generate().unwrap();
    let server = serve_with(&SOUND.sign_with(&key), &key);
    let twin = SOUND.sign_with(&KeyPair::generate().unwrap());
    assert_judged_trusting(&server, &twin, "tls");
}
