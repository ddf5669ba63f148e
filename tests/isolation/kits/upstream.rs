//! A server on loopback that stands for a hosted service, and notes each request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::project::Project;

pub(super) struct Upstream {
    pub(super) port: u16,
    heard: Arc<Mutex<Vec<String>>>,
}

/// For `localhost`, from an authority that Marina on the host, and no job by itself, now trusts.
pub(super) fn certify(project: &mut Project) -> Arc<ServerConfig> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let (mut authority, [own_key, key]) =
        (CertificateParams::default(), [(); 2].map(|()| KeyPair::generate().unwrap()));
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let root = BASE64_STANDARD.encode(authority.self_signed(&own_key).unwrap().der());
    let file = project.scratch.path().join("roots.pem");
    std::fs::write(&file, format!("-----BEGIN CERTIFICATE-----\n{root}\n-----END CERTIFICATE-----\n"))
        .unwrap();
    project.set("SSL_CERT_FILE", file.to_str().unwrap());
    let leaf = CertificateParams::new(["localhost".to_owned()]).unwrap();
    let chain = vec![leaf.signed_by(&key, &Issuer::new(authority, own_key)).unwrap().der().clone()];
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth();
    Arc::new(config.with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into()).unwrap())
}

impl Upstream {
    /// It answers each request with that request.
    pub(super) fn echoing(tls: Option<&Arc<ServerConfig>>) -> Self {
        Self::start(tls, |request| {
            format!(
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{request}",
                request.len()
            )
            .into()
        })
    }

    pub(super) fn start(
        tls: Option<&Arc<ServerConfig>>,
        answer: impl Fn(&str) -> Vec<u8> + Send + 'static,
    ) -> Self {
        let (listener, tls) = (TcpListener::bind("127.0.0.1:0").unwrap(), tls.cloned());
        let upstream = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let heard = upstream.heard.clone();
        let answer = move |request: String| {
            heard.lock().unwrap().push(request.clone());
            answer(&request)
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                drop(match tls.clone() {
                    Some(tls) => {
                        serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &answer)
                    }
                    None => serve(stream, &answer),
                });
            }
        });
        upstream
    }

    pub(super) fn heard(&self) -> Vec<String> {
        self.heard.lock().unwrap().clone()
    }
}

fn serve(stream: impl Read + Write, answer: impl Fn(String) -> Vec<u8>) -> io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request)? > 0 {}
    let length =
        request.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body)?;
    stream.get_mut().write_all(&answer(request + &String::from_utf8_lossy(&body)))?;
    stream.get_mut().flush()
}
