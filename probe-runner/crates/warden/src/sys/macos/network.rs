//! macOS keeps the certificates that it trusts in the keychain, and a proxy in System Settings.

use std::sync::Arc;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use system_configuration::core_foundation::array::CFArray;
use system_configuration::core_foundation::base::{CFType, TCFType};
use system_configuration::core_foundation::dictionary::CFDictionary;
use system_configuration::core_foundation::number::CFNumber;
use system_configuration::core_foundation::string::CFString;
use system_configuration::dynamic_store::SCDynamicStoreBuilder;

use crate::sys::proxy::SystemProxy;

const OPENSSL_ROOT_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// Gives the system's verifier, which spares us listing the keychain. There is none if OpenSSL's variables name the
/// roots.
pub fn certificate_verifier(crypto: Arc<CryptoProvider>) -> Option<Arc<dyn ServerCertVerifier>> {
    let is_set = |name| std::env::var_os(name).is_some();
    if OPENSSL_ROOT_VARIABLES.into_iter().any(is_set) {
        return None;
    }
    let verifier = rustls_platform_verifier::Verifier::new(crypto).ok()?;
    Some(Arc::new(verifier))
}

pub fn root_certificates() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

/// Reads the proxy in System Settings.
pub fn system_proxy() -> SystemProxy {
    let Some(settings) = ProxySettings::read() else {
        return SystemProxy::default();
    };
    SystemProxy {
        http: settings.address("HTTP"),
        https: settings.address("HTTPS"),
        socks: settings.address("SOCKS"),
        exceptions: settings.texts("ExceptionsList").unwrap_or_default(),
        excepts_simple_names: settings.is_on("ExcludeSimpleHostnames"),
    }
}

struct ProxySettings(CFDictionary<CFString, CFType>);

impl ProxySettings {
    fn read() -> Option<Self> {
        let store = SCDynamicStoreBuilder::new("probe-runner").build()?;
        store.get_proxies().map(Self)
    }

    fn address(&self, kind: &str) -> Option<String> {
        if !self.is_on(&format!("{kind}Enable")) {
            return None;
        }
        let host = text_of(&self.value(&format!("{kind}Proxy"))?)?;
        let port = self.number(&format!("{kind}Port"))?;
        Some(format!("{host}:{port}"))
    }

    fn is_on(&self, name: &str) -> bool {
        self.number(name).is_some_and(|number| number != 0)
    }

    fn number(&self, name: &str) -> Option<i32> {
        self.value(name)?.downcast::<CFNumber>()?.to_i32()
    }

    fn texts(&self, name: &str) -> Option<Vec<String>> {
        let list = self.value(name)?.downcast::<CFArray>()?;
        let mut texts = Vec::new();
        for item in &list {
            // SAFETY: Every item of a property list is a Core Foundation object, and the list keeps it alive.
            let item = unsafe { CFType::wrap_under_get_rule(*item) };
            texts.extend(text_of(&item));
        }
        Some(texts)
    }

    fn value(&self, name: &str) -> Option<CFType> {
        let value = self.0.find(CFString::new(name))?;
        Some(value.clone())
    }
}

fn text_of(value: &CFType) -> Option<String> {
    Some(value.downcast::<CFString>()?.to_string())
}
