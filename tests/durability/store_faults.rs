//! A damaged, foreign or full store, met by the real binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use marina_journal::{Append, Journal, NewEvent};
use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::durability::journal::{NOTE, first_of, journal_dir, refusal, rows, text, world};
use crate::support::project::*;

const REPAIR: &str = "run `marina journal repair`";

/// Emptied, cut within the note's record, and with a bit flipped in each copy of that record.
const DAMAGES: [fn(&mut Vec<u8>); 3] = [
    Vec::clear,
    |bytes| bytes.truncate(places_of_note(bytes)[0]),
    |bytes| places_of_note(bytes).into_iter().for_each(|at| bytes[at] ^= 1),
];

fn places_of_note(bytes: &[u8]) -> Vec<usize> {
    (0..bytes.len()).filter(|at| bytes[*at..].starts_with(NOTE.as_bytes())).collect()
}

pub(crate) fn alter(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

fn contents(dir: &Path) -> Vec<(Vec<u8>, PathBuf)> {
    files_under(dir).into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect()
}

/// The journal is `log` again, and takes a further record.
#[track_caller]
fn assert_restored(project: &Project, log: &[Value]) {
    assert_eq!(rows(project, &["log"]), log);
    project.ok("code observe afterwards");
    let verified = &rows(project, &["verify"])[0];
    assert_eq!(verified["sled"], json!({"compared": log.len() + 1, "ahead": 0}));
    assert_has(&project.ok("code history"), NOTE);
}

#[test]
fn an_emptied_cut_or_bit_flipped_sled_refuses_writes_until_it_is_repaired() {
    for damage in DAMAGES {
        let project = world();
        let (log, dir) = (rows(&project, &["log"]), journal_dir(&project));
        alter(&dir.join("sled/db"), damage);

        assert_has(&refusal(&project, &["verify"]), REPAIR);
        // Twice, since the first opening lets sled trim its file to what it can read.
        for _ in 0..2 {
            assert_has(&project.not_ok("code observe after the damage"), REPAIR);
        }
        let (damaged, kept) = (fs::read(dir.join("sled/db")).unwrap(), dir.join("damaged-1"));
        assert_eq!(
            rows(&project, &["repair"]),
            [json!({"ok": true, "records": log.len(), "fromSled": 0, "droppedTail": false, "kept": kept})]
        );
        assert!(fs::read(kept.join("sled/db")).unwrap() == damaged);
        assert_restored(&project, &log);
    }
}

#[test]
fn an_emptied_cut_or_bit_flipped_mirror_fails_every_audit_until_it_is_repaired() {
    for (damage, is_emptied) in DAMAGES.into_iter().zip([true, false, false]) {
        let project = world();
        let log = rows(&project, &["log"]);
        let first_bad =
            if is_emptied { json!(1) } else { first_of(&project, "ArtifactRecorded")["seq"].take() };
        alter(&journal_dir(&project).join("mirror"), damage);

        for audit in ["verify", "log", "export", "stats", "uncertain"] {
            let refused = refusal(&project, &[audit]);
            assert_has(&refused, &format!("is damaged: record {first_bad} "));
            assert_has(&refused, REPAIR);
        }
        assert_eq!(rows(&project, &["repair"])[0]["records"], log.len());
        assert_restored(&project, &log);
    }
}

#[test]
fn a_loss_from_both_copies_is_neither_opened_nor_repaired_as_shorter() {
    for damage in DAMAGES {
        let project = world();
        let dir = journal_dir(&project);
        ["mirror", "sled/db"].into_iter().for_each(|file| alter(&dir.join(file), damage));

        assert_has(&project.not_ok("code observe after the damage"), REPAIR);
        assert_has(&refusal(&project, &["verify"]), REPAIR);
        assert_has(&refusal(&project, &["repair"]), "so nothing was changed; restore the journal");
        assert_has(&project.not_ok("code observe after the repair"), REPAIR);
    }
}

#[test]
fn a_stub_left_by_a_torn_write_is_trimmed_and_does_not_join_the_next_record() {
    for file in ["mirror", "sled/db"] {
        let project = world();
        let log = rows(&project, &["log"]);
        alter(&journal_dir(&project).join(file), |bytes| {
            // Only sled pads its file with zeros. Its last record may end in a few of them.
            let written = bytes.iter().rposition(|byte| *byte != 0).unwrap();
            bytes.truncate(written + 16);
            bytes.extend(b"\0\0\0\x50stub");
        });
        assert_restored(&project, &log);
    }
}

#[test]
fn what_a_kill_or_a_full_disk_leaves_of_sleds_opening_needs_no_repair() {
    let project = world();
    let log = rows(&project, &["log"]);
    fs::write(journal_dir(&project).join("sled/snap.00000000000FFFFF.generating"), "").unwrap();
    assert_eq!(rows(&project, &["verify"])[0]["ok"], true);
    assert_restored(&project, &log);
}

#[test]
fn a_missing_or_altered_blob_is_named_and_never_shown() {
    let project = world();
    let seq = first_of(&project, "EffectEnded")["seq"].to_string();
    let hash = rows(&project, &["show", &seq])[0]["blobs"][0]["hash"].as_str().unwrap().to_owned();
    let file = journal_dir(&project).join("blobs").join(&hash);
    let backup = fs::read(&file).unwrap();
    let assert_named = |fault: &str| {
        let cause = format!(
            "blob {hash} {fault}; restore it from a backup, or give it up with `marina journal redact {hash}`"
        );
        for audit in [&["verify"][..], &["export"], &["show", &seq]] {
            assert_eq!(refusal(&project, audit), format!("record {seq} cannot be read: {cause}."));
        }
        assert_has(&project.not_ok("code show last change"), &cause);
        assert_has(&project.ok("code history"), NOTE);
    };
    alter(&file, |bytes| bytes[100] ^= 1);
    assert_named("no longer matches its hash");
    fs::remove_file(&file).unwrap();
    assert_named("is missing from the journal");

    fs::write(&file, backup).unwrap();
    assert_has(&project.ok("code show last change"), "+a long line");
    assert_eq!(rows(&project, &["verify"])[0]["ok"], true);
}

#[test]
fn a_newer_format_is_refused_with_its_number_by_every_command_and_left_untouched() {
    let project = world();
    project.write("../world.jsonl", text(&project, &["export"]));
    let dir = journal_dir(&project);
    fs::write(dir.join("format"), "7\n").unwrap();
    let before = contents(&dir);

    let expected = "has format 7, and this Marina reads format 2; upgrade Marina";
    assert_has(&project.not_ok("code observe from an older Marina"), expected);
    for audit in [&["log"][..], &["verify"], &["export"], &["repair"], &["import", "../world.jsonl"]] {
        assert_has(&refusal(&project, audit), expected);
    }
    assert!(contents(&dir) == before);
}

/// Runs `marina` with no file allowed past this many blocks of 512 bytes, so that its writes really fail.
fn with_room(project: &Project, blocks: u64, arguments: &[String]) -> Exited {
    let mut shell = project.program("sh");
    shell.args([
        "-c",
        &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\""),
        env!("CARGO_BIN_EXE_marina"),
    ]);
    Exited::of(shell.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

#[test]
fn a_full_disk_is_named_loses_nothing_acknowledged_and_needs_only_room() {
    let notes: Vec<_> = (0..200).map(|number| format!("note {number} {}.", "x".repeat(3000))).collect();
    let commands =
        notes.iter().map(|note| format!("code observe {note}")).chain(["code write c.txt\nsmall".into()]);
    let arguments: Vec<_> = commands.flat_map(|line| ["-c".into(), line]).chain(["--json".into()]).collect();
    // Opening fills sled's file up to 1024 blocks, so less than that fails there, and more within some append.
    for blocks in [0, 500, 1024, 1025, 1061] {
        let project = world();
        let exited = with_room(&project, blocks, &arguments);
        assert_eq!((exited.code, exited.stderr.contains("panicked")), (1, false), "{}", exited.stderr);
        let replies: Vec<Value> =
            exited.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let acknowledged = replies.iter().take_while(|reply| reply["ok"] == true).count();
        assert_eq!((acknowledged > 0, acknowledged < notes.len()), (blocks >= 1024, true));
        for reply in &replies[acknowledged..] {
            assert_has(&reply["text"].as_str().unwrap().to_lowercase(), "file too large");
        }
        assert!(!project.has("c.txt"), "a file was written though its intent was not");

        project.ok("code observe there is room again");
        let log = text(&project, &["log", "--json"]);
        assert_eq!(notes[..acknowledged].iter().position(|note| !log.contains(note)), None);
        assert_eq!(rows(&project, &["verify"])[0]["sled"]["ahead"], 0);
    }
}

#[test]
fn a_repair_or_an_audit_without_room_says_so_and_changes_nothing() {
    let project = world();
    let log = rows(&project, &["log"]);
    for command in ["repair", "verify"] {
        let exited = with_room(&project, 1, &["journal".into(), command.into()]);
        assert_has(&exited.stderr.to_lowercase(), "file too large");
        assert_eq!(exited.code, 1);
    }
    assert_restored(&project, &log);
}

#[test]
fn an_event_that_cannot_be_decoded_is_never_skipped_or_written_over() {
    let project = world();
    let last = rows(&project, &["log", "--stream", "session"]).pop().unwrap();
    let (records, dir) = (rows(&project, &["log"]).len(), journal_dir(&project));
    let unknown = Append {
        stream: last["stream"].as_str().unwrap().to_owned(),
        expected_version: last["version"].as_u64().unwrap(),
        actor: "owner".to_owned(),
        at_ms: 0,
        events: vec![NewEvent { kind: "Unknown".to_owned(), payload: vec![250], blobs: vec![] }],
        unsettled: false,
    };
    pollster::block_on(Journal::open(&dir).unwrap().append(unknown)).unwrap();
    let mirror = fs::read(dir.join("mirror")).unwrap();

    assert_has(&project.not_ok("code observe on top of it"), "does not fit its format");
    let expected =
        format!("record {} cannot be read: it holds no event that this Marina knows.", records + 1);
    for audit in ["log", "verify", "export"] {
        assert_eq!(refusal(&project, &[audit]), expected);
    }
    assert!(fs::read(dir.join("mirror")).unwrap() == mirror);
}

#[test]
fn a_models_floats_survive_a_restart_and_an_export_digit_for_digit() {
    const FLOATS: &str = "[0.30000000000000004,5e-324,1.0,-0.0]";
    let mut project = Project::committed(&[("a.txt", "one\n")]);
    let call = Step::raw_call(&format!(r#"{{"action":"read","path":"a.txt","weights":{FLOATS}}}"#));
    let _model = project.script(vec![call, summary()]);
    project.ok("code do Look around");
    let export = text(&project, &["export"]);
    assert_has(&export, FLOATS);

    project.write("../world.jsonl", &export);
    fs::remove_dir_all(project.home().join(".marina")).unwrap();
    text(&project, &["import", "../world.jsonl"]);
    project.ok("code history");
    assert_eq!(text(&project, &["export"]), export);
}

#[test]
fn the_bytes_stored_for_a_turn_do_not_grow_with_the_conversation() {
    const TURNS: usize = 30;
    let mut project = Project::committed(&[]);
    let path = |turn| format!("{turn:02}.txt");
    (0..TURNS).for_each(|turn| project.write(&path(turn), format!("a line of file {turn:02}\n").repeat(20)));
    project.commit();
    project.ok("code status");

    // sled is left out: it writes these same records, but in pages that it rewrites now and then.
    let (dir, (sender, sizes)) = (journal_dir(&project), std::sync::mpsc::channel());
    let measured = |turn| {
        let (dir, sender) = (dir.clone(), sender.clone());
        read(&path(turn)).before(move || {
            let files = files_under(&dir.join("blobs")).into_iter().chain([dir.join("mirror")]);
            sender.send(files.map(|file| file.metadata().unwrap().len()).sum::<u64>()).unwrap();
        })
    };
    let model = project.script((0..TURNS).map(measured).chain([summary()]).collect());
    project.ok("code do Read every file");

    let sizes: Vec<_> = sizes.try_iter().collect();
    let turns: Vec<_> = sizes.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let asked: Vec<_> = model.requests().iter().map(|request| request.to_string().len()).collect();
    assert!(turns.len() == TURNS - 1 && asked[TURNS] > asked[0] + TURNS * 400, "{asked:?}");
    // Numbers take more bytes as they rise.
    assert!(turns.iter().all(|bytes| (400..turns[0] + 32).contains(bytes)), "{turns:?}");
}
