//! App sign-in, tokens that expire, the log of deliveries and the manifest flow.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::{ApiCall, Reply, refusal};

pub const APP_ID: &str = "4242";

pub fn private_key() -> &'static str {
    static PEM: LazyLock<String> = LazyLock::new(|| {
        String::from_utf8(
            std::process::Command::new("openssl")
                .args(["genrsa", "2048"])
                .output()
                .expect("openssl is installed")
                .stdout,
        )
        .unwrap()
    });
    &PEM
}

#[derive(Default)]
pub struct App {
    /// Each token's installation, and how many requests it has left.
    tokens: HashMap<String, (u64, u64)>,
    /// A token expires after this many requests, whatever it was promised.
    pub token_uses: Option<u64>,
    pub tokens_issued: u64,
    /// Oldest first.
    pub deliveries: Vec<Value>,
    /// The ids that were asked for again.
    pub redeliveries: Vec<u64>,
}

impl App {
    pub(super) fn installation_of(&mut self, token: &str) -> Option<u64> {
        let (installation, uses_left) = self.tokens.get_mut(token)?;
        *uses_left = uses_left.checked_sub(1)?;
        Some(*installation)
    }

    pub(super) fn answer(&mut self, call: &ApiCall) -> Reply {
        match call.operation {
            "apps/create-from-manifest" => (
                201,
                json!({"id": 4242, "pem": private_key(), "webhook_secret": "made-by-github", "html_url": "http://127.0.0.1/apps/forkfence"}),
            ),
            _ if !is_valid_jwt(&call.token) => refusal(401, "A JSON web token could not be decoded"),
            "apps/create-installation-access-token" => {
                self.tokens_issued += 1;
                let token = format!("ghs_secret{}", self.tokens_issued);
                self.tokens
                    .insert(token.clone(), (call.parameters[0].parse().unwrap(), self.token_uses.unwrap_or(u64::MAX)));
                (
                    201,
                    json!({"token": token, "expires_at": jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() + 3600).unwrap()}),
                )
            }
            "apps/list-webhook-deliveries" => (200, self.deliveries.iter().rev().cloned().collect()),
            _ => {
                self.redeliveries.push(call.parameters[0].parse().unwrap());
                (202, json!({}))
            }
        }
    }
}

fn is_valid_jwt(token: &str) -> bool {
    let key = match PrivateKeyDer::from_pem_slice(private_key().as_bytes()).unwrap() {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
        other => RsaKeyPair::from_pkcs8(other.secret_der()),
    };
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.unwrap().public().as_ref().to_vec());
    let claims = || {
        let (message, signature) = token.rsplit_once('.')?;
        public.verify(message.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
        serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode(message.split_once('.')?.1).ok()?).ok()
    };
    let now = jiff::Timestamp::now().as_second();
    claims().is_some_and(|claims| {
        claims["iss"] == APP_ID
            && claims["iat"].as_i64() <= Some(now)
            && claims["exp"].as_i64().is_some_and(|expiry| (now..=now + 600).contains(&expiry))
    })
}
