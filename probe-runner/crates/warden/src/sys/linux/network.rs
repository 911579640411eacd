//! Linux keeps the certificates that it trusts in files, and has no other network settings of its own.

use std::sync::Arc;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;

use crate::sys::proxy::SystemProxy;

/// Linux has no verifier of its own, only a list of roots.
pub fn certificate_verifier(_crypto: Arc<CryptoProvider>) -> Option<Arc<dyn ServerCertVerifier>> {
    None
}

pub fn root_certificates() -> Vec<CertificateDer<'static>> {
    // The system's folder repeats its bundle, one slow file at a time.
    if let Some(bundle) = openssl_probe::probe().cert_file
        && std::env::var_os("SSL_CERT_DIR").is_none()
    {
        return rustls_native_certs::load_certs_from_paths(Some(&bundle), None).certs;
    }
    rustls_native_certs::load_native_certs().certs
}

/// Linux has no proxy but that of the environment.
pub fn system_proxy() -> SystemProxy {
    SystemProxy::default()
}
