//! JSON-RPC, as Codex, ACP and MCP use it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::json::Lenient;

const METHOD_NOT_FOUND: i32 = -32601;

pub(crate) enum Incoming<'a> {
    Request {
        id: &'a Value,
        method: &'a str,
        params: &'a Value,
    },
    Notification {
        method: &'a str,
        params: &'a Value,
    },
    /// The response to the request with that method.
    Response {
        method: &'a str,
        result: Result<&'a Value, String>,
    },
}

pub(crate) fn read(message: &Value) -> Option<Incoming<'_>> {
    let params = &message["params"];
    Some(match (message["method"].as_str(), message.get("id")) {
        (Some(method), Some(id)) => Incoming::Request { id, method, params },
        (Some(method), None) => Incoming::Notification { method, params },
        (None, id) => {
            let result = match &message["error"] {
                Value::Null => Ok(message.get("result")?),
                error if error["data"].is_null() => Err(error["message"].text().to_owned()),
                error => Err(format!("{} {}", error["message"].text(), error["data"])),
            };
            Incoming::Response { method: id?.as_str()?, result }
        }
    })
}

/// Marina never has two requests of one method open, so the method serves as the id.
pub(crate) fn request(method: &str, params: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
}

pub(crate) fn notification(method: &str, params: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(crate) fn response(id: &Value, result: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub(crate) fn unsupported(id: &Value, method: &str) -> Value {
    let error = json!({"code": METHOD_NOT_FOUND, "message": format!("Marina does not support {method}.")});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}
