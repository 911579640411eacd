//! A private certificate authority vouches for a simulated server.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use simulator::Simulator;

use crate::support::Sandbox;

/// The certificate is for `name` until `last_year`, and the CA that signed it is put in `ca.pem`.
pub fn secure_server(sandbox: &Sandbox, name: &str, last_year: i32) -> Simulator {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    sandbox.write("ca.pem", authority.pem());

    let key = KeyPair::generate().unwrap();
    let mut leaf = CertificateParams::new([name.to_owned()]).unwrap();
    leaf.not_after = date_time_ymd(last_year, 1, 1);
    let certificate = leaf.signed_by(&key, &authority).unwrap();
    serve_with(&certificate.pem(), &key)
}

pub fn serve_with(certificate_pem: &str, key: &KeyPair) -> Simulator {
    let pem = format!("{certificate_pem}{}", key.serialize_pem());
    Simulator::bind(0, Some(&pem), simulator::by_model).unwrap()
}
