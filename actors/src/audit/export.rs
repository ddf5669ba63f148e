//! A journal as JSON Lines: a header, a line for each record with its blobs, and a trailer.
//!
//! There is no second, opaque copy of an event: what a person reads is what gets hashed again.

use std::io::{BufRead, Read, Write};
use std::path::Path;

use marina_engine::base::revision::Revision;
use marina_engine::base::text::bytes_without_bom;
use marina_journal::{Audit, BlobHash, Boundary, Chain, Error as JournalError, Import, Record, RecordHash};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::redact::RedactionCheck;
use super::{Error, events};

const NAME: &str = "marina journal";
const MAX_LINE_BYTES: u64 = 512 << 20;
const BOUNDARIES: [(Boundary, &str); 3] = [
    (Boundary::Continues, "continues"),
    (Boundary::EndsSettled, "settled"),
    (Boundary::EndsUnsettled, "unsettled"),
];

pub fn export(audit: &Audit, out: &mut impl Write) -> Result<(), Error> {
    let (mut chain, mut digest) = (Chain::default(), Sha256::new());
    let mut write = |line: Value, digest: &mut Sha256| {
        let line = format!("{line}\n");
        digest.update(&line);
        out.write_all(line.as_bytes()).map_err(Error::Write)
    };
    // The format is the oldest that holds every record, so an export never changes with Marina's version.
    let revisions = audit.records().flatten().filter_map(|record| events::revision(&record).ok());
    write(header(revisions.max().unwrap_or(Revision::FIRST)), &mut digest)?;
    for record in audit.records() {
        let record = record?;
        chain.extend(&record)?;
        let blobs = record.blobs.iter().map(|hash| audit.blob(hash)).collect::<Result<Vec<_>, _>>();
        let blobs = blobs.map_err(|cause| JournalError::unreadable(record.seq, &cause))?;
        write(record_line(&record, &blobs)?, &mut digest)?;
    }
    write(trailer(&chain, &digest), &mut digest)
}

/// Fills the empty journal in `dir`, wholly or not at all. Returns the number of records and the head.
pub fn import(dir: &Path, input: impl BufRead) -> Result<(u64, RecordHash), Error> {
    let mut import = Import::begin(dir)?;
    let (chain, _) = read(input, |record, blobs| Ok(import.push(record, blobs)?))?;
    import.finish()?;
    Ok(chain.head())
}

/// Checks an export to its last byte, giving `each` every record that holds, with its blobs. Also returns the
/// numbers of the redacted ones.
pub(super) fn read(
    mut input: impl BufRead,
    mut each: impl FnMut(&Record, &[Vec<u8>]) -> Result<(), Error>,
) -> Result<(Chain, Vec<u64>), Error> {
    let mut redactions = RedactionCheck::default();
    let (mut chain, mut digest, mut bytes, mut line) = (Chain::default(), Sha256::new(), Vec::new(), 0);
    loop {
        line += 1;
        let bad = |fault: &str| Error::BadExport { line, fault: fault.to_owned() };
        bytes.clear();
        input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).map_err(Error::Read)?;
        let is_long = bytes.len() as u64 == MAX_LINE_BYTES;
        undo_conversion(&mut bytes, line == 1);
        let value = serde_json::from_slice::<Value>(&bytes).ok();
        if line == 1 {
            require_header(value.as_ref()).map_err(|fault| bad(&fault))?;
        }
        if !bytes.ends_with(b"\n") {
            return Err(bad(if is_long { "it is too long" } else { "the file is cut short" }));
        }
        let value = value.ok_or_else(|| bad("it is not JSON"))?;
        // A repeated key would show a reader one value and have us check another.
        if value.to_string().len() + 1 != bytes.len() {
            return Err(bad("it is not as it was written"));
        }
        if value.get("end").is_some() {
            chain.require_whole().map_err(|fault| bad(&fault.to_string()))?;
            if bytes != format!("{}\n", trailer(&chain, &digest)).as_bytes() {
                return Err(bad("the trailer does not match the lines before it"));
            }
            if !input.fill_buf().map_err(Error::Read)?.is_empty() {
                return Err(bad("something follows the trailer"));
            }
            return Ok((chain, redactions.finish()?));
        }
        if line > 1 {
            let seq = line - 1;
            let (record, blobs) = parse_record(&value)
                .map_err(|fault| bad(&format!("record {seq} cannot be read: {fault}")))?;
            chain.extend(&record).map_err(|fault| bad(&fault.to_string()))?;
            // Decoding ignores unknown fields, and the hash covers only what was decoded.
            if record_line(&record, &blobs)? != value {
                return Err(bad(&format!("record {seq} holds something that its hash does not cover")));
            }
            redactions.see(&record)?;
            each(&record, &blobs)?;
        }
        digest.update(&bytes);
    }
}

/// Git and editors add a byte-order mark and CRLF on the way. Neither is part of any value.
fn undo_conversion(line: &mut Vec<u8>, is_first: bool) {
    if is_first {
        line.drain(..line.len() - bytes_without_bom(line).len());
    }
    if line.ends_with(b"\r\n") {
        line.remove(line.len() - 2);
    }
}

fn header(format: Revision) -> Value {
    json!({"export": NAME, "format": format})
}

fn require_header(line: Option<&Value>) -> Result<(), String> {
    let newest = Revision::CURRENT.number();
    match line.filter(|line| line["export"] == NAME).and_then(|line| line["format"].as_u64()) {
        Some(found) if Revision::numbered(found).map(header).as_ref() == line => Ok(()),
        Some(found) if found > newest => {
            Err(format!("it has format {found}, and this Marina reads format {newest}; upgrade Marina"))
        }
        _ => Err("it is not the header that `marina journal export` writes".to_owned()),
    }
}

/// The keys are in alphabetical order, so the bytes do not depend on whether serde_json sorts them.
fn trailer(chain: &Chain, digest: &Sha256) -> Value {
    let (records, head) = chain.head();
    let sha256 = hex::encode(digest.clone().finalize());
    json!({"end": {"head": head.to_string(), "records": records, "sha256": sha256}})
}

/// A blob travels with each record that cites it, so that neither end has to remember which it has seen.
fn record_line(record: &Record, blobs: &[Vec<u8>]) -> Result<Value, Error> {
    let blob = |(hash, bytes): (&BlobHash, &Vec<u8>)| match str::from_utf8(bytes) {
        Ok(text) => json!({"hash": hash.to_string(), "text": text}),
        Err(_) => json!({"hash": hash.to_string(), "hex": hex::encode(bytes)}),
    };
    let mut line = events::describe(record)?;
    line["previous"] = record.previous.to_string().into();
    line["boundary"] =
        BOUNDARIES.iter().find(|(known, _)| *known == record.boundary).map(|(_, name)| *name).into();
    line["blobs"] = record.blobs.iter().zip(blobs).map(blob).collect();
    Ok(line)
}

fn parse_record(line: &Value) -> Result<(Record, Vec<Vec<u8>>), String> {
    let malformed = |name: &str| format!("`{name}` is missing or malformed");
    let text = |name| line[name].as_str().ok_or_else(|| malformed(name));
    let number = |name| line[name].as_u64().ok_or_else(|| malformed(name));
    let hash = |name| text(name)?.parse::<RecordHash>().map_err(|_| malformed(name));
    let content = |blob: &Value| match blob["text"].as_str() {
        Some(text) => Some(text.as_bytes().to_vec()),
        None => hex::decode(blob["hex"].as_str()?).ok(),
    };
    let blobs: Option<Vec<_>> =
        line["blobs"].as_array().and_then(|blobs| blobs.iter().map(content).collect());
    let blobs = blobs.ok_or_else(|| malformed("blobs"))?;
    let boundary = BOUNDARIES.iter().find(|(_, name)| line["boundary"] == *name);
    let revision = match line.get("revision") {
        Some(_) => Revision::numbered(number("revision")?).ok_or_else(|| malformed("revision"))?,
        None => Revision::FIRST,
    };
    let record = Record {
        seq: number("seq")?,
        stream: text("stream")?.to_owned(),
        version: number("version")?,
        actor: text("actor")?.to_owned(),
        at_ms: events::parse_time(text("at")?).ok_or_else(|| malformed("at"))?,
        kind: text("type")?.to_owned(),
        payload: match line["redacted"].as_str() {
            Some("wholly") => Vec::new(),
            _ => events::encode(text("stream")?, text("type")?, &line["data"], revision)?,
        },
        is_redacted: line.get("redacted").is_some(),
        blobs: blobs.iter().map(|bytes| BlobHash::of(bytes)).collect(),
        boundary: boundary.ok_or_else(|| malformed("boundary"))?.0,
        hash: hash("hash")?,
        previous: hash("previous")?,
    };
    Ok((record, blobs))
}
