//! A journal after a power cut, a lost blob, a redaction and a move of its folder.

use super::*;
use crate::durability::store_faults::alter;

/// After a task whose coder read a short file and a long one, and then wrote a long one. Each holds the secret.
fn leaked() -> Project {
    let long = format!("{SECRET}\n{}", "padding\n".repeat(800));
    let mut project = Project::committed(&[("short.txt", SECRET), ("long.txt", &long)]);
    project.work(vec![read("short.txt"), read("long.txt"), edit("long.txt", &long, "short\n")]);
    project
}

fn records_holding(project: &Project, text: &str) -> Vec<String> {
    let lines = project.audit(&["export"]).into_iter().filter(|line| line.to_string().contains(text));
    lines.map(|line| line["seq"].to_string()).collect()
}

#[test]
fn zeros_in_the_unsynced_tail_are_no_damage_and_in_the_synced_part_they_are() {
    let project = leaked();
    let (mirror, records) = (project.journal().join("mirror"), project.audit(&["log"]).len());
    alter(&mirror, |bytes| bytes.iter_mut().rev().skip(300).take(1024).for_each(|byte| *byte = 0));
    assert_has(&project.marina(&["journal", "verify"]).stderr, "fails its checksum");
    std::fs::remove_file(project.journal().join("tally")).unwrap();
    let verified = &project.audit(&["verify"])[0];
    assert_eq!(
        verified["records"].as_u64().unwrap() + verified["sled"]["ahead"].as_u64().unwrap(),
        records as u64
    );
    project.ok("who");
    assert_eq!(project.audit(&["verify"])[0]["records"], records);
}

#[test]
fn a_redaction_removes_content_from_every_file_and_keeps_every_hash() {
    let mut project = leaked();
    let (head, holding) = (project.audit(&["stats"])[0]["head"].take(), records_holding(&project, SECRET));
    while let Some(seq) = records_holding(&project, SECRET).first() {
        project.audit(&["redact", seq, "--reason", "a password"]);
    }
    assert_eq!(files_holding(&project.journal(), SECRET), [] as [PathBuf; 0]);
    let verified = project.audit(&["verify", "--head", head.as_str().unwrap()]).remove(0);
    assert_eq!(verified["redacted"].to_string(), format!("[{}]", holding.join(",")));
    assert_eq!(project.audit(&["log", "--type", "Redacted"])[0]["data"]["reason"], "a password");

    let (export, other) = (project.scratch.path().join("export"), Project::loose(&[]));
    std::fs::write(&export, project.marina(&["journal", "export"]).stdout).unwrap();
    other.audit(&["import", export.to_str().unwrap()]);
    assert_eq!(other.audit(&["verify"])[0]["head"], verified["head"]);

    let heard = project.work(vec![]);
    assert_eq!((heard.contains("[redacted]"), heard.contains(SECRET)), (true, false));
}

#[test]
fn a_record_that_only_claims_to_be_redacted_does_not_verify() {
    let project = leaked();
    project.audit(&["redact", &records_holding(&project, SECRET)[0]]);
    let export = project.marina(&["journal", "export"]).stdout.replace("[redacted]", "[invented]");
    let (lines, trailer) = export.trim_end().rsplit_once('\n').unwrap();
    let mut trailer: Value = serde_json::from_str(trailer).unwrap();
    trailer["end"]["sha256"] =
        hex::encode(<sha2::Sha256 as sha2::Digest>::digest(format!("{lines}\n"))).into();
    project.write("forged", format!("{lines}\n{trailer}\n"));
    assert_has(
        &project.marina(&["journal", "verify", "--file", "forged"]).stderr,
        "no redaction on the record says so",
    );
}

#[test]
fn a_lost_blob_shuts_only_its_session_until_it_is_given_up() {
    let project = leaked();
    let session = project.reply("code status")["data"]["session"]["id"].take();
    let resume = format!("code resume {}", session.as_str().unwrap());
    let lost = files_holding(&project.journal().join("blobs"), SECRET);
    lost.iter().for_each(|blob| std::fs::remove_file(blob).unwrap());
    ["who", "code start anew", "code list"].iter().for_each(|line| drop(project.ok(line)));
    assert_has(&project.not_ok(&resume), "give it up with `marina journal redact");
    for blob in &lost {
        project.audit(&["redact", blob.file_name().unwrap().to_str().unwrap()]);
    }
    project.audit(&["verify"]);
    project.ok(&resume);
    assert_has(&project.ok("code history"), "long.txt");
}

#[test]
fn what_is_not_there_or_holds_no_words_is_not_redacted() {
    let project = leaked();
    for (target, why) in [
        ("1", "holds only names"),
        ("9999", "there is no record 9999"),
        (&"0".repeat(64), "there is no blob"),
    ] {
        assert_has(&project.marina(&["journal", "redact", target]).stderr, why);
    }
    assert_eq!(project.audit(&["log", "--type", "Redacted"]), [] as [Value; 0]);
}

fn move_to(project: &mut Project, place: &str) -> PathBuf {
    let new = project.root.with_file_name(place);
    std::fs::create_dir_all(new.parent().unwrap()).unwrap();
    std::fs::rename(&project.root, &new).unwrap();
    std::mem::replace(&mut project.root, new)
}

#[test]
fn a_renamed_folder_keeps_its_sessions_checkpoints_recipes_and_threads() {
    let mut project = Project::committed(&[("a.txt", "one\n")]);
    project.work(vec![edit("a.txt", "one", "two")]);
    ["code recipe save quick true", "comment new a.txt -- why?", "pool project add a lesson"]
        .iter()
        .for_each(|line| drop(project.ok(line)));
    let records = project.audit(&["log"]).len();
    move_to(&mut project, "renamed");
    assert_eq!(project.audit(&["log"]).len(), records);
    assert_has(&project.marina(&["-c", "who"]).stderr, "Its history has followed it");
    move_to(&mut project, "again");
    for (line, kept) in [
        ("code recipe list", "quick"),
        ("comment reply 1 -- so", "so"),
        ("pool project list", "a lesson"),
        ("code undo", "a.txt"),
    ] {
        assert_has(&project.ok(line), kept);
    }
    assert_eq!(project.read("a.txt"), "one\n");
}

#[test]
fn a_folder_that_came_from_another_disk_is_told_how_to_adopt_its_history() {
    let mut project = Project::loose(&[("a.txt", "one\n")]);
    project.work(vec![edit("a.txt", "one", "two")]);
    let old = project.root.clone();
    project.root = old.with_file_name("disk").join(old.file_name().unwrap());
    project.write("a.txt", "two\n");
    std::fs::remove_dir_all(&old).unwrap();
    assert_has(
        &project.marina(&["-c", "note meanwhile"]).stderr,
        &format!("marina journal adopt '{}'", old.display()),
    );
    let replaced = project.audit(&["adopt", old.to_str().unwrap()])[0]["replaced"].take();
    assert!(Path::new(replaced.as_str().unwrap()).join("journal/mirror").exists());
    project.ok("code undo");
    assert_eq!(project.read("a.txt"), "one\n");
    assert_has(&project.marina(&["journal", "adopt", "nowhere"]).stderr, "No other history is kept for");
}

#[test]
fn a_subfolder_keeps_its_checkpoints_when_its_repository_moves() {
    let mut project = Project::committed(&[("pkg/a.txt", "one\n")]);
    project.write("pkg/mine.txt", "untracked");
    assert_eq!(project.marina(&["-c", "code checkpoint mine", "pkg"]).code, 0);
    move_to(&mut project, "renamed");
    project.write("pkg/mine.txt", "changed");
    assert_eq!(
        (project.marina(&["-c", "code revert mine", "pkg"]).code, project.read("pkg/mine.txt").as_str()),
        (0, "untracked")
    );
}

#[test]
fn a_folder_whose_place_another_has_taken_is_told_where_its_history_is() {
    let mut project = Project::loose(&[]);
    project.ok("note early");
    let old = move_to(&mut project, "aside");
    std::fs::create_dir(&old).unwrap();
    assert_eq!(project.marina(&["-c", "who", old.to_str().unwrap()]).code, 0);
    assert_has(&project.marina(&["-c", "who"]).stderr, "marina journal adopt");
}
