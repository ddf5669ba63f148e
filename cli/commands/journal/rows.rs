//! Each answer of an audit, as text and as JSON.

use std::path::Path;

use marina_actors::audit::{
    Action, Blame, Change, Comparison, Doubt, Record, RecordHash, Redacted, Repair, SnapshotCounts, Stats,
    Stream, Verified, time,
};
use marina_engine::base::text::{count, headline};
use marina_engine::session::Ending;
use serde_json::{Value, json};

use super::output::Row;

const PREVIEW_CHARS: usize = 100;

pub(super) fn logged(record: &Record, json: Value) -> Row {
    let data = &json["data"];
    let preview = if data.is_null() { String::new() } else { headline(&data.to_string(), PREVIEW_CHARS) };
    Row { text: format!("{}  {preview}", heading(record)).trim_end().to_owned(), json }
}

pub(super) fn shown(record: &Record, mut json: Value, blobs: &[Vec<u8>]) -> Row {
    let Record { hash, previous, .. } = record;
    let mut text = format!("{}\nhash      {hash}\nprevious  {previous}\n{:#}", heading(record), json["data"]);
    let mut listed = Vec::new();
    for (hash, bytes) in record.blobs.iter().zip(blobs) {
        let content = String::from_utf8_lossy(bytes);
        text += &format!("\nblob {hash}\n{}", content.trim_end());
        listed.push(json!({"hash": hash.to_string(), "text": content}));
    }
    (json["previous"], json["blobs"]) = (record.previous.to_string().into(), listed.into());
    Row { text, json }
}

fn heading(Record { seq, at_ms, stream, version, actor, kind, .. }: &Record) -> String {
    format!("{seq}  {}  {stream}@{version}  {actor}  {kind}", time(*at_ms))
}

pub(super) fn stream((name, stream): (&String, &Stream)) -> Row {
    let Stream { version, first_seq, last_seq, last_at_ms, unsettled } = stream;
    let (at, open) = (time(*last_at_ms), if *unsettled { "  has open work" } else { "" });
    Row {
        text: format!("{name}  {}, the last is {last_seq} at {at}{open}", count(*version, "record")),
        json: json!({
            "stream": name, "version": version, "firstSeq": first_seq, "lastSeq": last_seq, "lastAt": at,
            "unsettled": unsettled,
        }),
    }
}

pub(super) fn stats(stats: &Stats) -> Row {
    let Stats { records, streams, event_bytes, by_type, .. } = stats;
    let (first, last) = stats.span_ms.map(|(first, last)| (time(first), time(last))).unzip();
    let head = stats.head.map(|hash| hash.to_string());
    let (counted, size) = (count(*records, "record"), count(*event_bytes, "byte"));
    let mut text = format!("{counted} in {}, with {size} of events", count(*streams, "stream"));
    if let (Some(first), Some(last), Some(head)) = (&first, &last, &head) {
        text += &format!("\nFrom {first} to {last}\nHead {head}");
    }
    text.extend(by_type.iter().map(|(kind, number)| format!("\n{number:>8}  {kind}")));
    let json = json!({
        "records": records, "streams": streams, "eventBytes": event_bytes, "firstAt": first, "lastAt": last,
        "head": head, "types": by_type,
    });
    Row { text, json }
}

pub(super) fn state((state, Record { stream, version, seq, .. }): (Value, Record)) -> Row {
    Row {
        text: format!("{stream} at version {version}, since record {seq}\n{state:#}"),
        json: json!({"stream": stream, "version": version, "seq": seq, "state": state}),
    }
}

pub(super) fn uncertain((action, doubt): &(Action, Doubt)) -> Row {
    let Action { seq, at_ms, stream, actor, attempt, intent } = action;
    let (status, why) = match doubt {
        Doubt::Interrupted => ("interrupted", "interrupted by a crash"),
        Doubt::Unrecovered => ("unrecovered", "Marina ended, and has not been started since"),
        Doubt::InFlight => ("in_flight", "still under way"),
    };
    let (at, during) = (time(*at_ms), attempt.as_ref().map(|id| format!(" in {id}")).unwrap_or_default());
    Row {
        text: format!("{seq}  {at}  {actor} was {intent}{during}: {why}"),
        json: json!({
            "seq": seq, "at": at, "stream": stream, "actor": actor, "attempt": attempt,
            "action": intent.to_string(), "intent": intent, "status": status,
        }),
    }
}

pub(super) fn blame(blame: &Blame) -> Row {
    let Blame { seq, at_ms, stream, actor, change, attempt, ending, review } = blame;
    let (at, who) = (time(*at_ms), actor.as_deref().unwrap_or("a command or a person"));
    let (outcome, artifact, what) = match change {
        Change::Written(id) => ("written", Some(id), format!("wrote it ({id})")),
        Change::Uncertain => ("uncertain", None, "began to write it; the outcome is unknown".to_owned()),
        Change::Measured => ("measured", None, "changed it, not through Marina's edits".to_owned()),
    };
    let evidence = match ending {
        Some(Ending::Submitted { evidence, .. }) => Some(evidence),
        _ => None,
    };
    let mut text = format!("{seq}  {at}  {who} {what}");
    if let Some(given) = attempt {
        let shown = evidence.map_or("none; the attempt was not submitted".to_owned(), |evidence| {
            let receipt = evidence.receipt.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
            let reason = evidence.explanation();
            format!("{}{receipt}: {}", evidence.state, headline(&reason, PREVIEW_CHARS))
        });
        let decision = review.as_ref().map_or("none".to_owned(), |(by, review)| format!("{review} by {by}"));
        let request = headline(&given.request, PREVIEW_CHARS);
        text += &format!("\n  attempt   {} with {}: {request}", given.id, given.model);
        text += &format!("\n  evidence  {shown}\n  review    {decision}");
    }
    let json = json!({
        "seq": seq, "at": at, "stream": stream, "actor": actor, "outcome": outcome, "artifact": artifact,
        "attempt": attempt.as_ref().map(|given| json!({"id": given.id, "model": given.model, "request": given.request})),
        "evidence": evidence.map(|evidence| json!({
            "standing": evidence.state.to_string(), "receipt": evidence.receipt, "doubt": evidence.doubt(),
        })),
        "review": review.as_ref().map(|(by, review)| json!({"decision": review.to_string(), "by": by})),
    });
    Row { text, json }
}

pub(super) fn verified(Verified { records, head, anchor_seq, redacted, sled, snapshots }: &Verified) -> Row {
    let mut text = format!("Intact: {}, with their blobs.\nHead {head}", count(*records, "record"));
    text.extend(anchor_seq.map(|seq| format!("\nThe given hash is that of record {seq}.")));
    if !redacted.is_empty() {
        text += &format!("\nRedacted, on the record: {}.", numbered(redacted.iter().copied()));
    }
    let (note, sled) = match sled {
        None => (None, Value::Null),
        Some(Comparison::Agrees { ahead }) => {
            let note = match ahead {
                0 => "sled agrees with the mirror.".to_owned(),
                _ => format!(
                    "sled agrees with the mirror, and has {} more, not checked. Marina mirrors those while it runs.",
                    count(*ahead, "record")
                ),
            };
            (Some(note), json!({"compared": records, "ahead": ahead}))
        }
        Some(Comparison::Incomplete { from_seq, cause }) => {
            let note = format!(
                "Not compared: sled from record {from_seq} on. Marina is running, and a copy of sled was \
                 unreadable ({cause}). Verify again when it has closed."
            );
            (Some(note), json!({"compared": from_seq - 1, "notCompared": cause}))
        }
    };
    text.extend(note.map(|note| format!("\n{note}")));
    if let Some(SnapshotCounts { compared, unused }) = *snapshots
        && compared + unused > 0
    {
        text += &format!("\nSnapshots: {compared} equal to replay, {unused} that Marina would not load.");
    }
    let json = json!({
        "ok": true, "records": records, "head": head.to_string(), "anchorSeq": anchor_seq, "redacted": redacted, "sled": sled,
        "snapshots": snapshots.map(|counts| json!({"compared": counts.compared, "unused": counts.unused})),
    });
    Row { text, json }
}

/// `described` are its records, as the log shows them.
pub(super) fn redacted(Redacted { records, blobs, note }: &Redacted, described: &[Value]) -> Row {
    let (changed, removed) = (count(records.len(), "record"), count(blobs.len(), "blob"));
    let mut text = format!("Redacted {changed} and removed {removed}, as record {note} says.");
    for (record, line) in records.iter().zip(described) {
        text += &format!("\n{}  {}", heading(record), line["data"]);
    }
    let blobs: Vec<_> = blobs.iter().map(ToString::to_string).collect();
    Row { text, json: json!({"ok": true, "seq": note, "records": described, "blobs": blobs}) }
}

fn numbered(records: impl Iterator<Item = u64>) -> String {
    records.map(|seq| format!("record {seq}")).collect::<Vec<_>>().join(", ")
}

pub(super) fn adopted(from: &str, replaced: Option<&Path>) -> Row {
    let replaced = replaced.map(Path::to_string_lossy);
    let aside = replaced.as_ref().map(|path| format!("\nThe history that it had before is kept in {path}"));
    Row {
        text: format!("This folder now has the history of {from}.{}", aside.unwrap_or_default()),
        json: json!({"ok": true, "from": from, "replaced": replaced}),
    }
}

pub(super) fn imported((records, head): (u64, RecordHash)) -> Row {
    Row {
        text: format!("Imported {}.\nHead {head}", count(records, "record")),
        json: json!({"ok": true, "records": records, "head": head.to_string()}),
    }
}

pub(super) fn repaired(Repair { records, from_sled, dropped_tail, kept }: &Repair) -> Row {
    let mut text = format!("Rebuilt the journal with {}.", count(*records, "record"));
    if *from_sled > 0 {
        text += &format!(" The last {from_sled} came from sled, as the mirror gave out before them.");
    }
    if *dropped_tail {
        text += " The mirror ended in unreadable bytes, which may have been one more append.";
    }
    let kept = kept.to_string_lossy();
    Row {
        text: format!("{text}\nThe old copy is in {kept}"),
        json: json!({"ok": true, "records": records, "fromSled": from_sled, "droppedTail": dropped_tail, "kept": kept}),
    }
}
