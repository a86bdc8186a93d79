//! Signing in as the App, and as each of its installations.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use parking_lot::Mutex;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;

use crate::github::{Client, Credential, Endpoint};

/// A token is replaced this many seconds before it expires.
const RENEWAL_MARGIN: i64 = 60;

pub struct App {
    pub id: String,
    /// Signed in as the App itself.
    pub client: Client,
    endpoint: Endpoint,
    installations: Mutex<HashMap<i64, Client>>,
}

impl App {
    pub fn new(endpoint: Endpoint, id: &str, pem: &[u8]) -> Result<Self> {
        let key = match PrivateKeyDer::from_pem_slice(pem) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        let key =
            key.context("the file that FORKFENCE_PRIVATE_KEY_FILE names is not an RSA private key in PEM form")?;
        let id = id.trim().to_owned();
        Ok(Self {
            client: endpoint.client(Signer { id: id.clone(), key }, Duration::ZERO),
            id,
            endpoint,
            installations: Mutex::default(),
        })
    }

    /// A client with a token of its own. It never waits for a rate limit, so that its job can step aside.
    pub fn installation(&self, id: i64) -> Client {
        let mut clients = self.installations.lock();
        clients
            .entry(id)
            .or_insert_with(|| {
                self.endpoint
                    .client(Installation { app: self.client.clone(), id, token: Mutex::default() }, Duration::ZERO)
            })
            .clone()
    }
}

struct Signer {
    id: String,
    key: RsaKeyPair,
}

impl Credential for Signer {
    fn token(&self) -> Result<Option<String>> {
        let now = Timestamp::now().as_second();
        let parts = [json!({"alg": "RS256", "typ": "JWT"}), json!({"iat": now - 60, "exp": now + 540, "iss": self.id})];
        let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), message.as_bytes(), &mut signature)
            .map_err(|_| anyhow!("cannot sign with the App's key"))?;
        Ok(Some(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature))))
    }
}

#[derive(Deserialize)]
struct Token {
    token: String,
    expires_at: Timestamp,
}

struct Installation {
    app: Client,
    id: i64,
    token: Mutex<Option<Token>>,
}

impl Credential for Installation {
    fn token(&self) -> Result<Option<String>> {
        let mut held = self.token.lock();
        if held
            .as_ref()
            .is_none_or(|token| token.expires_at.as_second() - Timestamp::now().as_second() < RENEWAL_MARGIN)
        {
            *held = Some(self.app.update(
                http::Method::POST,
                &format!("/app/installations/{}/access_tokens", self.id),
                None,
            )?);
        }
        Ok(held.as_ref().map(|token| token.token.clone()))
    }

    fn renew(&self) -> bool {
        *self.token.lock() = None;
        true
    }
}
