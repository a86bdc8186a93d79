//! TLS in front of a loopback server, under a certificate authority that nobody trusts.

use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};

use super::github::RUNTIME;

pub struct Front {
    pub url: String,
    dir: TempDir,
}

impl Front {
    pub fn before(server: &str) -> Self {
        let dir = TempDir::new().unwrap();
        for subject in [
            "-subj /CN=authority -keyout authority.key -out authority.pem",
            "-subj /CN=server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
        ] {
            let arguments = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {subject}");
            assert_eq!(super::run(Command::new("openssl").args(arguments.split(' ')).current_dir(&dir)).code, 0);
        }
        let certificate = CertificateDer::from_pem_file(dir.path().join("server.pem")).unwrap();
        let key = PrivateKeyDer::from_pem_file(dir.path().join("server.key")).unwrap();
        #[expect(deprecated, reason = "it is the provider that the product uses")]
        let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key);
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, behind) = (format!("https://{}", listener.local_addr().unwrap()), server.replace("http://", ""));
        RUNTIME.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let Ok(mut client) = acceptor.accept(stream).await else { continue };
                let mut server = TcpStream::connect(&behind).await.unwrap();
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
            }
        });
        Self { url, dir }
    }

    pub fn authority(&self) -> String {
        self.dir.path().join("authority.pem").display().to_string()
    }
}
