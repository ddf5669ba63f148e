//! As much HTTP as one request a connection needs.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

const MAX_HEADERS: usize = 64;

pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) head: String,
    headers: Vec<(String, String)>,
    pub(crate) body: String,
}

impl Request {
    pub(crate) fn read(connection: &mut TcpStream) -> io::Result<Request> {
        let mut reader = BufReader::new(connection);
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if reader.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let headers = parsed.headers.iter();
        let mut request = Request {
            path: parsed.path.unwrap_or_default().into(),
            headers: headers
                .map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into()))
                .collect(),
            head: String::from_utf8_lossy(&head).to_lowercase(),
            body: String::new(),
        };
        let mut body = vec![0; request.header("content-length").parse().unwrap_or(0)];
        reader.read_exact(&mut body)?;
        request.body = String::from_utf8(body).map_err(io::Error::other)?;
        Ok(request)
    }

    /// Empty if absent.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(found, _)| found == name).map_or("", |(_, value)| value)
    }
}

pub(crate) fn send_json(
    mut connection: TcpStream,
    status: u16,
    retry_after_seconds: Option<u64>,
    body: &Value,
) -> io::Result<()> {
    let retry = retry_after_seconds.map(|seconds| format!("retry-after: {seconds}\r\n")).unwrap_or_default();
    let head =
        format!("HTTP/1.1 {status} \r\ncontent-type: application/json\r\nconnection: close\r\n{retry}");
    connection.write_all(format!("{head}\r\n{body}").as_bytes())
}

/// The body ends when the connection closes, so only the events themselves show that it was cut.
pub(crate) fn send_events(mut connection: TcpStream, events: &[Value]) -> io::Result<()> {
    connection.set_nodelay(true)?;
    connection
        .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")?;
    events.iter().try_for_each(|event| connection.write_all(frame(event).as_bytes()))
}

pub(crate) fn send_lines(mut connection: TcpStream, values: &[Value]) -> io::Result<()> {
    connection.set_nodelay(true)?;
    connection
        .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: application/x-ndjson\r\nconnection: close\r\n\r\n")?;
    values.iter().try_for_each(|value| connection.write_all(format!("{value}\n").as_bytes()))
}

fn frame(event: &Value) -> String {
    match (event.as_str(), event["type"].as_str()) {
        (Some(bare), _) => format!("data: {bare}\n\n"),
        (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    }
}
