//! A plain connection to a host, through the user's proxy if they have set one.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use marina_engine::base::address::is_local;
use url::Url;

const MAX_REPLY_BYTES: usize = 8 << 10;

pub fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let Some(proxy) = proxy_for(host, port) else { return TcpStream::connect((host, port)) };
    let url = url_of(&proxy).filter(|url| url.scheme() == "http");
    let url = url.ok_or_else(|| io::Error::other("only an http:// proxy can be used"))?;
    let mut stream = TcpStream::connect(&*url.socket_addrs(|| None)?)?;
    let account = proxy.basic_auth().and_then(|value| value.to_str().ok());
    let account = account.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
    stream.write_all(
        format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{account}\r\n").as_bytes(),
    )?;
    // A byte at a time, since what follows the reply is the host's.
    let (mut reply, mut byte) = (Vec::new(), [0]);
    while !reply.ends_with(b"\r\n\r\n") && reply.len() < MAX_REPLY_BYTES {
        stream.read_exact(&mut byte)?;
        reply.extend(byte);
    }
    match reply.split(|&byte| byte == b' ').nth(1) {
        Some([b'2', ..]) => Ok(stream),
        _ => Err(io::Error::other("the proxy refused")),
    }
}

/// The ports of the user's proxies that run on this machine.
pub fn local_proxy_ports() -> Vec<u16> {
    let proxies = [80, 443].into_iter().filter_map(|port| url_of(&proxy_for("example.com", port)?));
    proxies.filter(is_local).filter_map(|url| url.port_or_known_default()).collect()
}

fn proxy_for(host: &str, port: u16) -> Option<Intercept> {
    let scheme = if port == 80 { "http" } else { "https" };
    Matcher::from_env().intercept(&format!("{scheme}://{host}:{port}").parse().ok()?)
}

fn url_of(proxy: &Intercept) -> Option<Url> {
    Url::parse(&proxy.uri().to_string()).ok()
}
