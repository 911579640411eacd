//! Which certificates are trusted.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use model::finding::Failure;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use warden::{files, sys};
use x509_parser::certificate::X509Certificate;

pub fn verifier(
    ca_file: Option<&Path>,
    crypto: Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>, Failure> {
    let Some(path) = ca_file else {
        if let Some(platform) = sys::certificate_verifier(crypto.clone()) {
            return Ok(platform);
        }
        return Listed::trusting(sys::root_certificates(), crypto).ok_or_else(|| {
            Failure::config("this machine has no root certificates")
                .advise("Install them, or set ca_file.")
        });
    };
    let pem = files::read_text(path, 4 * files::MIB).map_err(|error| {
        Failure::config(format!("cannot read ca_file {}: {error}", path.display()))
    })?;
    Listed::trusting(
        CertificateDer::pem_slice_iter(pem.as_bytes())
            .flatten()
            .collect(),
        crypto,
    )
    .ok_or_else(|| {
        Failure::config(format!(
            "ca_file {} holds no PEM certificate",
            path.display()
        ))
    })
}

/// Trusts what a list of certificates has signed, and those certificates themselves. The one that `openssl req -x509`
/// makes calls itself an authority, which the web's rules forbid for a server.
#[derive(Debug)]
struct Listed {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Listed {
    fn trusting(
        certificates: Vec<CertificateDer<'static>>,
        crypto: Arc<CryptoProvider>,
    ) -> Option<Arc<dyn ServerCertVerifier>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            certificates
                .iter()
                .map(|certificate| certificate.as_ref().into()),
        );
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto)
            .build()
            .ok()?;
        Some(Arc::new(Self {
            certificates,
            chains,
        }))
    }
}

impl ServerCertVerifier for Listed {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self
            .certificates
            .iter()
            .any(|listed| listed.as_ref() == presented.as_ref())
        {
            return self.chains.verify_server_cert(
                presented,
                intermediates,
                name,
                ocsp_response,
                now,
            );
        }
        let (_, certificate) = x509_parser::parse_x509_certificate(presented)
            .map_err(|_| CertificateError::BadEncoding)?;
        verify_dates(&certificate, now)?;
        if !has_only_common_name(&certificate, name) {
            rustls::client::verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

fn verify_dates(certificate: &X509Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let now = now.as_secs().cast_signed();
    if now < certificate.validity().not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > certificate.validity().not_after.timestamp() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

/// As for curl, the common name counts when the certificate lists no alternative name.
fn has_only_common_name(certificate: &X509Certificate, name: &ServerName) -> bool {
    let wanted = match name {
        ServerName::IpAddress(address) => IpAddr::from(*address).to_string(),
        name => name.to_str().into_owned(),
    };
    let wildcard = wanted
        .split_once('.')
        .filter(|_| matches!(name, ServerName::DnsName(_)));
    let wildcard = wildcard.map(|(_, domain)| format!("*.{domain}"));
    let is_wanted = |given: &str| {
        [Some(&wanted), wildcard.as_ref()]
            .into_iter()
            .flatten()
            .any(|name| name.eq_ignore_ascii_case(given))
    };
    matches!(certificate.subject_alternative_name(), Ok(None))
        && certificate
            .subject()
            .iter_common_name()
            .any(|common| common.as_str().is_ok_and(is_wanted))
}
