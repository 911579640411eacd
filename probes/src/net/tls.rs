//! TLS, always verified.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;
use url::Url;

use super::Destination;
use super::connect::Stream;
use crate::{Finding, Reason, Reporter, files, sys};

pub async fn secure(
    stream: Box<dyn Stream>,
    url: &Url,
    destination: &Destination,
    reporter: &Reporter,
) -> Result<Box<dyn Stream>, Finding> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let name = ServerName::try_from(host.clone()).map_err(|error| Finding::config(format!("{host}: {error}")))?;
    let roots = roots(destination.ca_file.as_deref())?;
    let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("the provider supports the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    reporter.phase("in the TLS handshake");
    let started = Instant::now();
    let stream = TlsConnector::from(Arc::new(config)).connect(name, stream).await.map_err(|error| {
        // A connection that merely drops says nothing about certificates.
        let is_tls = error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>());
        Finding::new(if is_tls { Reason::Tls } else { Reason::Connect }, format!("TLS with {host} failed: {error}"))
    })?;
    reporter.time_since("tls_ms", started);
    if let Some(days) = stream.get_ref().1.peer_certificates().and_then(|chain| days_left(chain.first()?)) {
        reporter.metric("cert_days_left", days);
    }
    Ok(Box::new(stream))
}

fn roots(ca_file: Option<&Path>) -> Result<RootCertStore, Finding> {
    let certificates = match ca_file {
        None => sys::root_certificates(),
        Some(path) => {
            let pem = files::read_text(path, 4 * files::MIB)
                .map_err(|error| Finding::config(format!("cannot read ca_file {}: {error}", path.display())))?;
            CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
        }
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    match ca_file {
        _ if !roots.is_empty() => Ok(roots),
        Some(path) => Err(Finding::config(format!("ca_file {} holds no PEM certificate", path.display()))),
        None => Err(Finding::config("this machine has no root certificates").advise("Install them, or set ca_file.")),
    }
}

fn days_left(certificate: &CertificateDer) -> Option<i64> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    Some((certificate.validity().not_after.timestamp() - jiff::Timestamp::now().as_second()) / 86_400)
}
