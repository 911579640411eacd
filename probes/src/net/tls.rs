//! TLS is always verified.

use std::cell::OnceCell;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use model::finding::Failure;
use model::metrics::Metric;
use model::phase::Phase;
use model::reason::Reason;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};
use tokio_rustls::TlsConnector;
use url::Url;

use super::connection::Connection;
use super::trust;
use crate::reporter::Reporter;

const SECONDS_A_DAY: i64 = 86_400;

/// The roots are loaded for the first connection to a destination, and kept for the later ones.
#[derive(Default)]
pub struct Trust(OnceCell<TlsConnector>);

impl Trust {
    pub fn connector(&self, ca_file: Option<&Path>) -> Result<&TlsConnector, Failure> {
        if let Some(loaded) = self.0.get() {
            return Ok(loaded);
        }
        let loaded = connector(ca_file)?;
        Ok(self.0.get_or_init(|| loaded))
    }
}

pub async fn secure(
    connection: Connection,
    peer: &Url,
    connector: &TlsConnector,
    reporter: &Reporter,
) -> Result<Connection, Failure> {
    let host = peer.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned())
        .map_err(|error| Failure::config(format!("{host}: {error}")))?;

    reporter.phase(Phase::TlsHandshake);
    let started = Instant::now();
    let secured = connector
        .connect(name, connection)
        .await
        .map_err(|error| failed_handshake(host, &error))?;
    reporter.time_since("tls_ms", started);

    let (_, session) = secured.get_ref();
    if let Some(days) = certificate_days_left(session) {
        reporter.metric(Metric::CertDaysLeft, days);
    }
    Ok(Box::new(secured))
}

fn connector(ca_file: Option<&Path>) -> Result<TlsConnector, Failure> {
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = trust::verifier(ca_file, crypto.clone())?;
    let config = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .expect("the provider supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    Ok(TlsConnector::from(Arc::new(config)))
}

fn failed_handshake(host: &str, error: &io::Error) -> Failure {
    // A connection that merely drops says nothing about certificates.
    let reason = match error.get_ref() {
        Some(cause) if cause.is::<rustls::Error>() => Reason::Tls,
        _ => Reason::Connect,
    };
    Failure::new(reason, format!("TLS with {host} failed: {error}"))
}

fn certificate_days_left(session: &ClientConnection) -> Option<i64> {
    let presented = session.peer_certificates()?.first()?;
    let (_, certificate) = x509_parser::parse_x509_certificate(presented).ok()?;
    let expiry = certificate.validity().not_after.timestamp();
    Some((expiry - Timestamp::now().as_second()) / SECONDS_A_DAY)
}
