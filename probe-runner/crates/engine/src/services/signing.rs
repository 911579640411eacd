//! A robot on DingTalk or Feishu may demand that each request is signed with the time.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use model::secret::Secret;

pub fn for_dingtalk(secret: &Secret, milliseconds: i64) -> String {
    let secret = secret.expose();
    sign(secret, &format!("{milliseconds}\n{secret}"))
}

/// Feishu signs nothing, with the time and the secret as the key.
pub fn for_feishu(secret: &Secret, seconds: i64) -> String {
    sign(&format!("{seconds}\n{}", secret.expose()), "")
}

fn sign(key: &str, message: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
    BASE64_STANDARD.encode(hmac::sign(&key, message.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from Python's `hmac`.
    #[test]
    fn each_service_has_its_own_signature() {
        let secret = Secret::new("SECabc");
        assert_eq!(
            for_dingtalk(&secret, 1_800_000_000_000),
            "s70k7/iqeFJrhlEAPSnI9WrGLqC5YHz9Hg5m2rQkeQk="
        );
        assert_eq!(
            for_feishu(&secret, 1_800_000_000),
            "C9CS4U/7ctJ0Ea5EnmeM3Y1YFHOLBBtiJqM0dqsRJpU="
        );
    }
}
