//! What the model crate's tests cannot show, because its requests always carry a key.
#![cfg(test)]

use std::io::{Read, Write};
use std::net::TcpStream;

use marina_scripted_model::{ScriptedModel, Step};

#[test]
fn a_request_without_a_key_is_refused_and_uses_up_no_step() {
    let model = ScriptedModel::start(vec![Step::text("A"), Step::text("B")]);
    let env = model.env("anthropic");
    let address = env.iter().find_map(|(_, value)| value.strip_prefix("http://")).unwrap();
    let post = |header: &str| {
        let mut connection = TcpStream::connect(address).unwrap();
        write!(connection, "POST /v1/messages HTTP/1.1\r\n{header}content-length: 2\r\n\r\n{{}}").unwrap();
        let mut response = String::new();
        connection.read_to_string(&mut response).unwrap();
        response
    };

    let refusal = post("");
    assert!(refusal.starts_with("HTTP/1.1 400") && refusal.contains("the x-api-key header is missing"));
    for text in ["A", "B", "B"] {
        assert!(post("x-api-key: k\r\n").contains(&format!(r#""text":"{text}""#)));
    }
    assert_eq!(model.heard(), "{}\n{}\n{}\n{}");
}
