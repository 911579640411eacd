//! This decides which certificates are trusted.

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

const LARGEST_CA_FILE: u64 = 4 * files::MIB;

type Verifier = Arc<dyn ServerCertVerifier>;

pub fn verifier(ca_file: Option<&Path>, crypto: Arc<CryptoProvider>) -> Result<Verifier, Failure> {
    match ca_file {
        Some(path) => trusting_file(path, crypto),
        None => trusting_system(crypto),
    }
}

fn trusting_system(crypto: Arc<CryptoProvider>) -> Result<Verifier, Failure> {
    if let Some(platform) = sys::certificate_verifier(crypto.clone()) {
        return Ok(platform);
    }
    TrustList::verifier(sys::root_certificates(), crypto).ok_or_else(|| {
        Failure::config("this machine has no root certificates")
            .advise("Install them, or set ca_file.")
    })
}

fn trusting_file(path: &Path, crypto: Arc<CryptoProvider>) -> Result<Verifier, Failure> {
    let name = path.display();
    let pem = files::read_text(path, LARGEST_CA_FILE)
        .map_err(|error| Failure::config(format!("cannot read ca_file {name}: {error}")))?;
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .collect();
    TrustList::verifier(certificates, crypto)
        .ok_or_else(|| Failure::config(format!("ca_file {name} holds no PEM certificate")))
}

/// This trusts what its certificates have signed, and those certificates themselves. The one that `openssl req -x509`
/// makes calls itself an authority, which the web's rules forbid for a server.
#[derive(Debug)]
struct TrustList {
    certificates: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl TrustList {
    /// There is no verifier if none of the certificates can be used.
    fn verifier(
        certificates: Vec<CertificateDer<'static>>,
        crypto: Arc<CryptoProvider>,
    ) -> Option<Verifier> {
        let borrowed = certificates
            .iter()
            .map(|certificate| CertificateDer::from(certificate.as_ref()));
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(borrowed);
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto)
            .build()
            .ok()?;
        Some(Arc::new(Self {
            certificates,
            chains,
        }))
    }

    fn holds(&self, presented: &CertificateDer) -> bool {
        self.certificates
            .iter()
            .any(|listed| listed.as_ref() == presented.as_ref())
    }
}

impl ServerCertVerifier for TrustList {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.holds(presented) {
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
        if !matches_by_common_name(&certificate, name) {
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
fn matches_by_common_name(certificate: &X509Certificate, name: &ServerName) -> bool {
    if !matches!(certificate.subject_alternative_name(), Ok(None)) {
        return false;
    }
    certificate
        .subject()
        .iter_common_name()
        .filter_map(|common_name| common_name.as_str().ok())
        .any(|common_name| covers(common_name, name))
}

fn covers(common_name: &str, name: &ServerName) -> bool {
    if let ServerName::IpAddress(address) = name {
        return common_name.eq_ignore_ascii_case(&IpAddr::from(*address).to_string());
    }
    let host = name.to_str();
    if let Some(wildcard_domain) = common_name.strip_prefix("*.")
        && let Some((_, domain)) = host.split_once('.')
    {
        return wildcard_domain.eq_ignore_ascii_case(domain);
    }
    common_name.eq_ignore_ascii_case(&host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_one_label_of_a_host_and_no_address() {
        for (common_name, name, is_covered) in [
            ("API.test", "api.test", true),
            ("*.test", "api.test", true),
            ("*.test", "a.api.test", false),
            ("*.test", "test", false),
            ("other.test", "api.test", false),
            ("127.0.0.1", "127.0.0.1", true),
            ("*.0.0.1", "127.0.0.1", false),
        ] {
            let server = ServerName::try_from(name).unwrap();
            assert_eq!(
                covers(common_name, &server),
                is_covered,
                "{common_name} for {name}"
            );
        }
    }
}
