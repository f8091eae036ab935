//! Secrets and signatures as the Standard Webhooks specification has them.

use aws_lc_rs::hmac;
use base64::prelude::BASE64_STANDARD;
use base64::{DecodeError, Engine};

const SECRET_PREFIX: &str = "whsec_";

pub fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

/// The value of the `webhook-signature` header.
pub(super) fn sign(secret: &str, id: &str, timestamp: i64, body: &str) -> Result<String, DecodeError> {
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX))?;
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), format!("{id}.{timestamp}.{body}").as_bytes());
    Ok(format!("v1,{}", BASE64_STANDARD.encode(tag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_signs_the_reference_libraries_example_as_they_do() {
        let (secret, id) = ("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek");
        let signature = sign(secret, id, 1_614_265_330, r#"{"test": 2432232314}"#);
        assert_eq!(signature.unwrap(), "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
}
