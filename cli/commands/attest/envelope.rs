//! DSSE: a payload, its type, and signatures over both.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Fault;

const IN_TOTO: &str = "application/vnd.in-toto+json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a DSSE envelope")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signed>,
}

/// One signature. Its `keyid` is not signed, so nothing may depend on it.
#[derive(Deserialize)]
struct Signed {
    sig: String,
}

pub(super) fn seal(payload: &[u8], key: &SigningKey) -> String {
    let signature = key.sign(&signed_bytes(IN_TOTO, payload));
    let keyid = hex::encode(Sha256::digest(key.verifying_key()));
    json!({
        "payloadType": IN_TOTO,
        "payload": STANDARD.encode(payload),
        "signatures": [{"keyid": keyid, "sig": STANDARD.encode(signature.to_bytes())}],
    })
    .to_string()
}

/// The payload, if one of the signatures is by `key`.
pub(super) fn open(text: &str, key: &VerifyingKey) -> Result<Vec<u8>, Fault> {
    let Envelope { payload_type, payload, signatures } =
        serde_json::from_str(text).map_err(|cause| Fault::Malformed(cause.to_string()))?;
    let payload = decode(&payload).ok_or_else(|| Fault::Malformed("its payload is not base64".to_owned()))?;
    let signed = signed_bytes(&payload_type, &payload);
    let mut signatures =
        signatures.iter().filter_map(|Signed { sig }| Signature::from_slice(&decode(sig)?).ok());
    if !signatures.any(|signature| key.verify_strict(&signed, &signature).is_ok()) {
        return Err(Fault::Signature);
    }
    if payload_type != IN_TOTO {
        return Err(Fault::Malformed(format!("its payload type is {payload_type}")));
    }
    Ok(payload)
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

/// A verifier must accept both alphabets.
fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text.replace('-', "+").replace('_', "/")).ok()
}
