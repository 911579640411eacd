//! TLS, always verified.

use std::sync::Arc;
use std::time::Instant;

use model::finding::Failure;
use model::metrics::Metric;
use model::phase::Phase;
use model::reason::Reason;
use rustls::ClientConfig;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::TlsConnector;
use url::Url;

use super::connect::Stream;
use super::{Destination, trust};
use crate::reporter::Reporter;

pub async fn secure(
    stream: Box<dyn Stream>,
    url: &Url,
    destination: &Destination,
    reporter: &Reporter,
) -> Result<Box<dyn Stream>, Failure> {
    let host = url
        .host_str()
        .unwrap_or_default()
        .trim_matches(['[', ']'])
        .to_owned();
    let name = ServerName::try_from(host.clone())
        .map_err(|error| Failure::config(format!("{host}: {error}")))?;
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = trust::verifier(destination.ca_file.as_deref(), crypto.clone())?;
    let config = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .expect("the provider supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    reporter.phase(Phase::TlsHandshake);
    let started = Instant::now();
    let stream = TlsConnector::from(Arc::new(config))
        .connect(name, stream)
        .await
        .map_err(|error| {
            // A connection that merely drops says nothing about certificates.
            let is_tls = error
                .get_ref()
                .is_some_and(|inner| inner.is::<rustls::Error>());
            Failure::new(
                if is_tls { Reason::Tls } else { Reason::Connect },
                format!("TLS with {host} failed: {error}"),
            )
        })?;
    reporter.time_since("tls_ms", started);
    if let Some(days) = stream
        .get_ref()
        .1
        .peer_certificates()
        .and_then(|chain| days_left(chain.first()?))
    {
        reporter.metric(Metric::CertDaysLeft, days);
    }
    Ok(Box::new(stream))
}

fn days_left(certificate: &CertificateDer) -> Option<i64> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    Some(
        (certificate.validity().not_after.timestamp() - jiff::Timestamp::now().as_second())
            / 86_400,
    )
}
