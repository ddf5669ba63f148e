//! `marina journal`: reading, checking, repairing and moving a world's history.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

pub(crate) const NOTE: &str = "the bug is in paging";

/// A world with a note, and a change whose diff is long enough to be a blob.
pub(crate) fn world() -> Project {
    let project = Project::loose(&[("a.txt", "one\n")]);
    project.ok(&format!("code observe {NOTE}"));
    project.ok(&format!("code write b.txt\n{}", "a long line\n".repeat(200)));
    project
}

fn run(project: &Project, arguments: &[&str]) -> Exited {
    project.marina(&[&["journal"], arguments].concat())
}

#[track_caller]
pub(crate) fn text(project: &Project, arguments: &[&str]) -> String {
    let exited = run(project, arguments);
    assert_eq!((exited.code, exited.stderr.as_str()), (0, ""), "{arguments:?}");
    exited.stdout
}

#[track_caller]
pub(crate) fn rows(project: &Project, arguments: &[&str]) -> Vec<Value> {
    let text = text(project, &[arguments, &["--json"]].concat());
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub(crate) fn refusal(project: &Project, arguments: &[&str]) -> String {
    let exited = run(project, arguments);
    assert_eq!(exited.code, 1, "{arguments:?}: {exited:?}");
    exited.stderr.trim_start_matches("marina: ").trim_end().to_owned()
}

pub(crate) fn journal_dir(project: &Project) -> PathBuf {
    let mut worlds = fs::read_dir(project.home().join(".marina/projects")).unwrap();
    worlds.next().unwrap().unwrap().path().join("journal")
}

pub(crate) fn first_of(project: &Project, kind: &str) -> Value {
    rows(project, &["log", "--type", kind]).remove(0)
}

#[test]
fn the_log_its_filters_and_its_summaries_agree_and_change_nothing() {
    let project = world();
    let stored =
        || files_under(&journal_dir(&project)).into_iter().map(|file| (fs::read(&file).unwrap(), file));
    let before: Vec<_> = stored().collect();
    let log = rows(&project, &["log"]);
    assert!(log.iter().zip(1..).all(|(record, seq)| record["seq"] == seq));
    assert_eq!(
        fields(&log[0], &["stream", "version", "actor", "type", "data"]),
        json!(["world/main", 1, "marina", "NameTaken", "owner"])
    );

    let only = |keep: &dyn Fn(&Value) -> bool| log.iter().filter(|r| keep(r)).cloned().collect::<Vec<_>>();
    let at = first_of(&project, "EffectIntended")["at"].as_str().unwrap().to_owned();
    assert_eq!(rows(&project, &["log", "--stream", "world"]), only(&|r| r["stream"] == "world/main"));
    assert_eq!(rows(&project, &["log", "--actor", "owner"]), only(&|r| r["actor"] == "owner"));
    assert_eq!(rows(&project, &["log", "--since", &at]), only(&|r| r["at"].as_str() >= Some(&at)));
    assert_eq!(rows(&project, &["log", "--until", &at]), only(&|r| r["at"].as_str() < Some(&at)));
    assert_eq!(rows(&project, &["log", "--type", "Mistyped"]), [Value::Null; 0]);
    assert_eq!(text(&project, &["log", "--type", "Mistyped"]), "No record matches.\n");

    let (head, streams) = (&log.last().unwrap()["hash"], rows(&project, &["streams"]));
    assert_eq!(
        streams.iter().map(|stream| stream["version"].as_u64().unwrap()).sum::<u64>(),
        log.len() as u64
    );
    let stats = &rows(&project, &["stats"])[0];
    assert_eq!(fields(stats, &["records", "streams", "head"]), json!([log.len(), streams.len(), head]));
    assert_eq!(
        rows(&project, &["verify", "--head", log[1]["hash"].as_str().unwrap()]),
        [json!({
            "ok": true, "records": log.len(), "head": head, "anchorSeq": 2, "redacted": [],
            "sled": {"compared": log.len(), "ahead": 0}, "snapshots": {"compared": 0, "unused": 0},
        })]
    );
    assert_has(
        &text(&project, &["show", &first_of(&project, "EffectEnded")["seq"].to_string()]),
        "+a long line",
    );
    assert!(stored().eq(before));
}

#[test]
fn a_running_world_can_be_followed_and_verified_but_not_repaired() {
    let project = world();
    let mut follower = project.start(&["journal", "log", "--follow", "--json"]);
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("EffectEnded")));
    let running = project.start(&[]);
    writeln!(running.stdin.as_ref().unwrap(), "observe held open").unwrap();
    assert!(lines.any(|line| line.unwrap().contains("held open")));

    assert_eq!(rows(&project, &["verify"])[0]["ok"], true);
    assert_has(&refusal(&project, &["repair"]), &format!("as process {}", running.id()));

    drop(lines);
    wait_until("the follower notices its closed pipe", || {
        writeln!(running.stdin.as_ref().unwrap(), "observe nobody reads this").unwrap();
        follower.try_wait().unwrap().is_some()
    });
    let follower = Exited::of(follower);
    assert_eq!((follower.code, follower.stderr.as_str(), Exited::of(running).code), (0, "", 0));
}

#[test]
fn an_export_fills_an_empty_world_with_the_same_records() {
    let project = world();
    let export = text(&project, &["export"]);
    project.write("../world.jsonl", &export);
    assert_has(&refusal(&project, &["import", "../world.jsonl"]), "an import needs an empty one");

    fs::remove_dir_all(project.home().join(".marina")).unwrap();
    assert_eq!(rows(&project, &["verify", "--file", "../world.jsonl"])[0]["ok"], true);
    text(&project, &["import", "../world.jsonl"]);
    assert_eq!(text(&project, &["export"]), export);
    assert_has(&project.ok("code show last change"), "+a long line");
}

#[test]
fn a_world_imported_elsewhere_does_not_write_in_the_folder_that_it_came_from() {
    let (origin, auditor) = (world(), Project::loose(&[]));
    auditor.write("../world.jsonl", text(&origin, &["export"]));
    text(&auditor, &["import", "../world.jsonl"]);
    auditor.ok("code write new.txt\ntext");
    assert_eq!((origin.has("new.txt"), auditor.has("new.txt")), (false, true));
}

#[test]
fn an_export_with_a_byte_order_mark_and_crlf_reads_like_a_clean_one() {
    let project = world();
    let export = text(&project, &["export"]);
    project.write("../world.jsonl", format!("\u{feff}{}", export.replace('\n', "\r\n")));
    fs::remove_dir_all(project.home().join(".marina")).unwrap();
    text(&project, &["import", "../world.jsonl"]);
    assert_eq!(text(&project, &["export"]), export);
}

#[test]
fn an_edited_or_cut_export_neither_verifies_nor_imports() {
    let project = world();
    let export = text(&project, &["export"]);
    let seq = |kind| first_of(&project, kind)["seq"].as_u64().unwrap() as usize;
    let unhashed = |seq| (seq + 1, format!("record {seq} does not match its hash"));
    let (lines, last): (Vec<_>, _) = (export.split_inclusive('\n').collect(), export.lines().count());
    let edits = [
        (export.replace(NOTE, "the bug is in parser"), unhashed(seq("ArtifactRecorded"))),
        (export.replace("+a long line", "+a fake line"), unhashed(seq("EffectEnded"))),
        (export.replacen(r#""actor":"marina""#, r#""actor":"owner""#, 1), unhashed(1)),
        (
            export.replacen(r#""seq":1"#, r#""approved":true,"seq":1"#, 1),
            (2, "record 1 holds something that its hash does not cover".into()),
        ),
        (export.replacen(r#""seq":1"#, r#""seq":9,"seq":1"#, 1), (2, "it is not as it was written".into())),
        ([&lines[..2], &lines[3..]].concat().concat(), (3, "record 2 is missing".into())),
        (lines[..last - 1].concat(), (last, "the file is cut short".into())),
        (lines[..2].concat() + lines[last - 1], (3, "the trailer does not match the lines before it".into())),
        (export.repeat(2), (last, "something follows the trailer".into())),
        (String::new(), (1, "it is not the header that `marina journal export` writes".into())),
    ];
    fs::remove_dir_all(project.home().join(".marina")).unwrap();
    for (edited, (line, fault)) in edits {
        project.write("../edited.jsonl", edited);
        let expected = format!("line {line} of the export: {fault}.");
        assert_eq!(refusal(&project, &["verify", "--file", "../edited.jsonl"]), expected);
        assert_eq!(refusal(&project, &["import", "../edited.jsonl"]), expected);
        assert_eq!(text(&project, &["log"]), "");
    }
}

#[test]
fn a_stream_is_shown_as_it_was_at_any_record() {
    let project = world();
    let note = first_of(&project, "ArtifactRecorded");
    let (stream, seq) = (note["stream"].as_str().unwrap(), note["seq"].as_u64().unwrap());
    let artifacts = |at: &[&str]| {
        rows(&project, &[&["state", stream], at].concat())[0]["state"]["artifacts"].as_array().unwrap().len()
    };
    let (before, after) = ((seq - 1).to_string(), seq.to_string());
    assert_eq!([artifacts(&["--at", &before]), artifacts(&["--at", &after]), artifacts(&[])], [0, 1, 2]);
}

#[test]
fn blame_ties_a_change_to_its_attempt_evidence_and_approval() {
    let mut project = Project::discount();
    let _model = project.script(vec![fix(), verify(), summary()]);
    let attempt = project.task(&[])["runId"].as_str().unwrap().to_owned();
    project.ok("code review approve");
    project.ok("code observe afterwards");

    let blamed = rows(&project, &["blame", "./tests/../src/lib.rs"]);
    let [blame] = blamed.as_slice() else { panic!("{blamed:?}") };
    assert_eq!(
        fields(blame, &["actor", "outcome", "review"]),
        json!(["coder1", "written", {"decision": "approved", "by": "owner"}])
    );
    assert_eq!(fields(&blame["attempt"], &["id", "request"]), json!([attempt, TASK]));
    assert_eq!(fields(&blame["evidence"], &["standing", "doubt"]), json!(["passed", null]));
    assert_eq!(text(&project, &["blame", "Cargo.toml"]), "The journal records no change to Cargo.toml.\n");

    let trail = rows(&project, &["log", "--attempt", &attempt]);
    assert_eq!([&trail[0]["type"], &trail[trail.len() - 1]["type"]], ["AttemptStarted", "AttemptReviewed"]);
    assert!(trail.contains(&first_of(&project, "VerificationConcluded")));

    project.write("../world.jsonl", text(&project, &["export"]));
    assert_eq!(rows(&project, &["verify", "--file", "../world.jsonl"])[0]["ok"], true);
}

#[test]
fn blame_takes_a_path_that_reaches_the_project_through_a_link() {
    let project = world();
    let link = project.root.with_file_name("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let blamed = rows(&project, &["blame", link.join("b.txt").to_str().unwrap()]);
    assert_eq!((blamed.len(), &blamed), (1, &rows(&project, &["blame", "b.txt"])));
}

#[test]
fn an_action_cut_short_is_uncertain_before_and_after_recovery() {
    let mut project = Project::discount();
    let model = project.script(vec![Step::silent()]);
    let mut running = project.start(&["-p", TASK]);
    wait_until("the model has been asked", || !model.requests().is_empty());
    let assert_uncertain = |status| {
        let found = rows(&project, &["uncertain"]);
        let found: Vec<_> = found.iter().map(|row| fields(row, &["actor", "action", "status"])).collect();
        assert_eq!(found, [json!(["coder1", "asking the model", status])]);
    };
    assert_uncertain("in_flight");
    running.kill().unwrap();
    running.wait().unwrap();
    assert_uncertain("unrecovered");
    project.ok("code status");
    assert_uncertain("interrupted");
}

#[test]
fn text_from_the_journal_cannot_steer_a_terminal() {
    let project = Project::loose(&[]);
    project.ok(&format!("code write a.txt\n{}", "\x1b[2J\u{202e}\n".repeat(200)));
    let shown = text(&project, &["show", &first_of(&project, "EffectEnded")["seq"].to_string()]);
    assert_eq!((shown.contains(['\x1b', '\u{202e}']), shown.contains("+␛[2J�")), (false, true));
}

#[test]
fn bad_input_is_named() {
    assert_has(&refusal(&Project::loose(&[]), &["log"]), "there is no journal in");
    let project = world();
    project.write("docs/a.txt", "");
    let (last, hash) = (rows(&project, &["log"]).len(), "ab".repeat(32));
    let no_record = |seq| format!("there is no record {seq}; the journal has {last}, from 1.");
    for (arguments, cause) in [
        (&["show", "0"][..], no_record(0).as_str()),
        (&["state", "world/main", "--at", "999"], &no_record(999)),
        (&["state", "session/none"], "there is no stream session/none"),
        (&["log", "--attempt", "none"], "there is no attempt none"),
        (&["log", "--attempt", ""], "a value is required"),
        (&["log", "--since", "noon"], "write a date or a time"),
        (&["log", "--dir", "nowhere"], "Cannot open the folder nowhere"),
        (&["verify", "--head", "abc"], "a hash is 64 hexadecimal digits"),
        (&["verify", "--head", &hash], &format!("no record has the hash {hash}")),
        (&["import", "nothing.jsonl"], "Cannot read nothing.jsonl"),
        (&["blame", "../a.txt"], "../a.txt is not a file in the project folder"),
        (&["blame", "docs"], "docs is not a file in the project folder"),
    ] {
        assert_has(&refusal(&project, arguments), cause);
    }
    assert_eq!(
        run(&project, &["show", "0", "--json"]).json(),
        json!({"ok": false, "text": no_record(0), "data": {}})
    );
}
