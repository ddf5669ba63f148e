//! Both ends of an intercepted connection. The authority is made for one job, and its key is only ever in memory.

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

const PEM_LINE_BYTES: usize = 48;

pub(super) struct Tls {
    provider: Arc<CryptoProvider>,
    authority: Issuer<'static, KeyPair>,
    connector: TlsConnector,
    pub(super) trust: String,
}

impl Tls {
    pub(super) fn new() -> io::Result<Self> {
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let (mut own, key) = (CertificateParams::default(), KeyPair::generate().map_err(io::Error::other)?);
        own.distinguished_name.push(DnType::CommonName, "Marina's proxy for one job");
        own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let certificate = own.self_signed(&key).map_err(io::Error::other)?;

        // The job's variables replace its image's roots, so for other hosts it gets this machine's.
        let (system, mut roots) = (rustls_native_certs::load_native_certs().certs, RootCertStore::empty());
        let trust = [certificate.der()].into_iter().chain(&system).map(pem).collect();
        roots.add_parsable_certificates(system);
        let config =
            ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let config = config.map_err(io::Error::other)?.with_root_certificates(roots).with_no_client_auth();
        Ok(Self { provider, authority: Issuer::new(own, key), connector: Arc::new(config).into(), trust })
    }

    pub(super) async fn accept<S>(&self, host: &str, stream: S) -> io::Result<server::TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let config = self.posing_as(host).map_err(io::Error::other)?;
        TlsAcceptor::from(Arc::new(config)).accept(stream).await
    }

    pub(super) async fn connect(
        &self,
        host: &str,
        stream: TcpStream,
    ) -> io::Result<client::TlsStream<TcpStream>> {
        self.connector.connect(ServerName::try_from(host.to_owned()).map_err(io::Error::other)?, stream).await
    }

    fn posing_as(&self, host: &str) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let (mut own, key) = (CertificateParams::new([host.to_owned()])?, KeyPair::generate()?);
        own.distinguished_name.push(DnType::CommonName, "Marina's proxy");
        own.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python's strict checks need it.
        own.use_authority_key_identifier_extension = true;
        let chain = vec![own.signed_by(&key, &self.authority)?.der().clone()];
        let config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?;
        Ok(config
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?)
    }
}

fn pem(certificate: &CertificateDer) -> String {
    let lines: String =
        certificate.chunks(PEM_LINE_BYTES).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
