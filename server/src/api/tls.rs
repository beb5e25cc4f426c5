//! The server's certificate and key.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Tls(pub(super) TlsAcceptor);

impl Tls {
    /// Reads two PEM files: the chain, with the server's own certificate first, and its key.
    pub fn load(chain: &Path, key: &Path) -> Result<Self> {
        let certificates = CertificateDer::pem_file_iter(chain)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .and_then(|all| {
                (!all.is_empty())
                    .then_some(all)
                    .ok_or(pem::Error::NoItemsFound)
            })
            .map_err(|error| unreadable("a certificate", chain, error))?;
        let private_key = PrivateKeyDer::from_pem_file(key)
            .map_err(|error| unreadable("a private key", key, error))?;
        #[allow(
            deprecated,
            reason = "it has no post-quantum key exchange, but builds anywhere"
        )]
        let provider = ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .with_no_client_auth()
            .with_single_cert(certificates, private_key)
            .map_err(|error| {
                let (chain, key) = (chain.display(), key.display());
                unusable(format_args!("{key} is not a key for {chain}: {error}"))
            })?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self(Arc::new(config).into()))
    }
}

fn unreadable(what: &str, file: &Path, error: pem::Error) -> Error {
    let cause = match error {
        pem::Error::Io(error) => error.to_string(),
        // The others quote the file, which may hold a key.
        _ => "it has none in PEM form, unencrypted".to_owned(),
    };
    unusable(format_args!(
        "cannot read {what} from {}: {cause}",
        file.display()
    ))
}

fn unusable(problem: impl Display) -> Error {
    Error::invalid("INVALID_TLS", problem.to_string())
}
