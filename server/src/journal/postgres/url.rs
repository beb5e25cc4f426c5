//! The database's URL, and the TLS that it asks for.
//!
//! Invariant: no message quotes the URL, and TLS is never used without checking the server's
//! certificate and name.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::fault::causes;
use crate::error::{Error, Result};

/// How long a connection may lead nowhere before the kernel closes it.
const DEAD_AFTER: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) config: Config,
    /// `None` for the system's.
    roots: Option<PathBuf>,
}

fn invalid(problem: impl fmt::Display) -> Error {
    Error::invalid(
        "INVALID_DATABASE_URL",
        format!("the database URL {problem}"),
    )
}

impl FromStr for DatabaseUrl {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid("must look like postgres://USER:PASSWORD@HOST/NAME"));
        }
        let (login, place) = url.split_at(url.find('@').unwrap_or(0));
        // Or a part of the password would be taken for a host, and shown as one.
        if url.matches('@').count() > 1 || login.contains("password=") {
            return Err(invalid("has a stray @; write it as %40"));
        }
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        if place.contains('=') {
            return Err(invalid(
                "has a stray @ or &; write @ as %40, and start the parameters with ?",
            ));
        }

        // The driver knows neither the modes that verify, nor a file of roots.
        let (mut mode, mut roots, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|it| !it.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", name)) => mode = Some(ssl_mode(name)?),
                Some(("sslrootcert", path)) => {
                    roots = Some(percent_decode_str(path).decode_utf8_lossy());
                }
                _ => others.push(parameter),
            }
        }
        let mut config: Config = format!("{login}{place}?{}", others.join("&"))
            .parse()
            .map_err(|error| invalid(format_args!("cannot be read ({})", causes(&error))))?;
        if config.get_hosts().is_empty() {
            return Err(invalid("names no host; add one, or ?host=/run/postgresql"));
        }
        let is_local = roots.is_none()
            && config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let default = if is_local {
            SslMode::Disable
        } else {
            SslMode::Require
        };
        if config.get_application_name().is_none() {
            config.application_name("scened");
        }
        config
            .ssl_mode(mode.unwrap_or(default))
            // A standby would answer with old heads.
            .target_session_attrs(TargetSessionAttrs::ReadWrite)
            .keepalives_idle(DEAD_AFTER)
            .keepalives_interval(DEAD_AFTER / 5)
            .tcp_user_timeout(DEAD_AFTER);
        if config.get_connect_timeout().is_none() {
            // For each host, so that there is time to try the next.
            config.connect_timeout(super::PATIENCE / 2);
        }
        let roots = roots.filter(|path| path != "system");
        let roots = roots.map(|path| PathBuf::from(&*path));
        Ok(Self { config, roots })
    }
}

fn ssl_mode(name: &str) -> Result<SslMode> {
    match name {
        "disable" => Ok(SslMode::Disable),
        "prefer" => Ok(SslMode::Prefer),
        "require" | "verify-ca" | "verify-full" => Ok(SslMode::Require),
        _ => Err(invalid(
            "has an unknown sslmode; use verify-full or disable",
        )),
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

impl DatabaseUrl {
    pub(super) fn tls(&self) -> Result<MakeRustlsConnect> {
        let mut roots = RootCertStore::empty();
        if let Some(path) = &self.roots {
            let unusable = |problem: &dyn fmt::Display| {
                let path = path.display();
                invalid(format_args!("has sslrootcert={path}, but {problem}"))
            };
            let certificates = CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect::<Result<Vec<_>, _>>)
                .map_err(|error| unusable(&format_args!("that cannot be read ({error})")))?;
            if roots.add_parsable_certificates(certificates).0 == 0 {
                return Err(unusable(&"that holds no certificate in PEM form"));
            }
        } else if self.config.get_ssl_mode() != SslMode::Disable {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        #[allow(deprecated, reason = "as for the server's own TLS")]
        let provider = ring::default_provider();
        let config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(invalid)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(MakeRustlsConnect::new(config))
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = &self.config;
        let name = config.get_dbname().or(config.get_user());
        write!(f, "database {:?} at ", name.unwrap_or_default())?;
        match config.get_hosts().first() {
            Some(Host::Tcp(name)) => write!(f, "{name}")?,
            Some(Host::Unix(path)) => write!(f, "{}", path.display())?,
            None => {}
        }
        write!(f, ":{}", config.get_ports().first().unwrap_or(&5432))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_database_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://u@127.0.0.1/d", SslMode::Disable),
            ("postgresql://u@localhost:5433/d?", SslMode::Disable),
            ("postgres:///d?host=/run/postgresql", SslMode::Disable),
            ("postgres://u@[::1]/d?sslrootcert=ca.pem", SslMode::Require),
            ("postgres://u:p?w@db.example/d", SslMode::Require),
            ("postgres://u@localhost,db.example/d", SslMode::Require),
            (
                "postgres://u@localhost/d?sslmode=verify-ca",
                SslMode::Require,
            ),
            (
                "postgres://u@db.example/d?sslmode=disable",
                SslMode::Disable,
            ),
        ] {
            let parsed: DatabaseUrl = url.parse().unwrap();
            assert_eq!(parsed.config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn the_password_is_never_shown() {
        for url in [
            "postgres://u:hunter2@localhost/d",
            "postgres://u:a@hunter2@localhost/d",
            "postgres://u:hunter2/d",
            "postgres://localhost/d?user=me@corp&password=hunter2",
            "postgres://u@localhost/d&password=hunter2",
            "postgres://localhost/d?password=a@hunter2",
            "postgres://localhost/d?password=hunter2&sslmode=no",
            "postgres://u:hunter2@localhost/d?colour=red",
            "mysql://u:hunter2@localhost/d",
            "host=localhost password=hunter2",
        ] {
            let shown = match url.parse::<DatabaseUrl>() {
                Ok(url) => url.to_string(),
                Err(error) => error.to_string(),
            };
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
