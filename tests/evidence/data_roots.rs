//! Input and output roots: task data beside the workspace.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::project::*;

const INPUTS: &str = "MARINA_CODE_INPUT_ROOTS";
const OUTPUTS: &str = "MARINA_CODE_OUTPUT_ROOTS";

/// A new folder beside the project.
fn beside(project: &Project, name: &str) -> String {
    let folder = project.root.with_file_name(name);
    fs::create_dir_all(&folder).unwrap();
    folder.to_str().unwrap().to_owned()
}

/// Gives the project two input roots, and returns the one that holds `sales.csv` and the output root.
fn with_data(project: &mut Project) -> (String, String) {
    let [spare, input, output] = ["spare", "in", "out"].map(|name| beside(project, name));
    fs::write(format!("{input}/sales.csv"), "apples,3\npears,4\n").unwrap();
    project.set(INPUTS, &format!("{spare}, {input}/"));
    project.set(OUTPUTS, &output);
    (input, output)
}

fn content(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn inputs_are_read_by_absolute_path_and_never_changed() {
    let mut project = Project::loose(&[("a.txt", "pears\n")]);
    let (input, output) = with_data(&mut project);
    let sales = format!("{input}/sales.csv");
    assert_eq!(project.ok(&format!("code files {input}")).trim(), sales);
    assert_has(&project.ok(&format!("code read {sales}")), "pears,4");
    assert_has(&project.ok(&format!("code search pears path:{input}")), &format!("{sales}:2"));
    assert!(!project.ok("code search pears").contains("sales.csv"));
    let status = project.ok("code status");
    assert_has(&status, &format!("Input root (read-only): {input}\n"));
    assert_has(&status, &format!("Output root: {output}\n"));
    assert_eq!(
        project.reply("code status")["data"]["dataRoots"],
        json!({"inputs": [beside(&project, "spare"), input], "outputs": [output]})
    );

    for line in [
        format!("code write {sales}\nnothing"),
        format!("code write {input}/new.csv\nnothing"),
        format!("code edit {sales} \"apples\" \"plums\""),
    ] {
        assert_has(&project.not_ok(&line), "is an input root, which is read-only");
    }
    assert_eq!(files_under(input.as_ref()).len(), 1);
    assert_eq!(content(&sales), "apples,3\npears,4\n");
}

#[test]
fn outputs_are_written_and_stay_out_of_patches_diffs_and_checkpoints() {
    let mut project = Project::committed(&[("a.txt", "one\n")]);
    let (input, output) = with_data(&mut project);
    let report = format!("{output}/q1/report.txt");
    project.ok("code checkpoint before");
    assert_has(&project.ok(&format!("code write {report}\ntotal 6\n")), &report);
    project.ok(&format!("code edit {report} \"6\" \"7\""));
    assert_has(&project.ok(&format!("code read {report}")), "total 7");
    project.ok("code write a.txt\ntwo\n");
    assert!(!project.ok("code diff").contains("report"));
    project.ok("code revert last");
    assert_eq!((project.read("a.txt"), content(&report)), ("one\n".to_owned(), "total 7\n".to_owned()));

    let patch = format!("code patch more\n--- {report}\n+++ {report}\n@@ -1 +1 @@\n-total 7\n+total 8\n");
    for line in [patch, format!("code diff {report}")] {
        assert_has(&project.not_ok(&line), "outside the workspace");
    }
    for root in [input, output] {
        assert_has(&project.not_ok(&format!("code workspace use {root}")), &root);
        assert!(!project.ok("code workspace list").contains(&root));
    }
}

#[test]
fn no_link_or_dots_lead_out_of_a_root() {
    let mut project = Project::loose(&[("a.txt", "one\n")]);
    let (input, output) = with_data(&mut project);
    let other = beside(&project, "out-of-bounds");
    fs::write(format!("{other}/private.txt"), "private\n").unwrap();
    symlink(&other, format!("{input}/away")).unwrap();
    symlink(&other, format!("{output}/away")).unwrap();
    symlink(&input, format!("{output}/in")).unwrap();
    symlink(&output, project.root.join("out")).unwrap();
    symlink("sales.csv", format!("{input}/latest.csv")).unwrap();
    for line in [
        format!("code read {other}/private.txt"),
        format!("code read {input}/away/private.txt"),
        format!("code read {input}/../out-of-bounds/private.txt"),
        format!("code files {input}/away"),
        format!("code write {output}/away/private.txt\nchanged"),
        format!("code write {output}/in/sales.csv\nchanged"),
        format!("code write {output}/../in/sales.csv\nchanged"),
        "code write out/new.txt\nchanged".to_owned(),
    ] {
        assert_has(&project.not_ok(&line), "leads outside");
    }
    assert!(!project.ok(&format!("code search priv.te path:{input}")).contains("private"));
    assert_has(&project.ok(&format!("code read {input}/latest.csv")), "apples,3");
    assert_eq!(content(&format!("{other}/private.txt")), "private\n");
    assert_eq!(content(&format!("{input}/sales.csv")), "apples,3\npears,4\n");
}

#[test]
fn an_attempt_that_writes_outputs_is_verified_and_lists_them() {
    let mut project = Project::discount();
    let (input, output) = with_data(&mut project);
    // In the workspace, a file of this name would be a test, and go into the proof.
    let report = format!("{output}/tests/report.rs");
    let work =
        read(&format!("{input}/sales.csv")).and(write(&report, "// 6\n")).and(write(&report, "// 7\n"));
    let new_test = write("tests/more.rs", "#[test]\nfn more() {}\n");
    let model = project.script(vec![work.and(fix()).and(new_test), summary()]);
    let result = project.task(&["--verification", "candidate"]);
    assert_eq!(fields(&result, &["status", "verification"]), json!(["verified", "passed"]), "{result}");
    assert_eq!(result["proof"]["paths"], json!(["tests/more.rs"]), "{result}");
    assert_eq!(
        result["files"],
        json!([
            {"path": "src/lib.rs", "added": 1, "removed": 1},
            {"path": "tests/more.rs", "added": 2, "removed": 0},
            {"path": report, "added": 2, "removed": 1},
        ])
    );
    assert_eq!(content(&report), "// 7\n");
    let brief = model.requests()[0].to_string();
    assert_has(&brief, &format!("Input root (read-only): {input}"));
    assert_has(&brief, &format!("Output root: {output}"));
    assert_has(&model.heard(), "pears,4");
    assert_has(&project.ok("code status"), &report);
}

#[test]
fn a_root_that_is_missing_or_not_separate_stops_the_start() {
    let mut project = Project::loose(&[("data/a.txt", "one\n")]);
    let (input, _) = with_data(&mut project);
    let (root, state) = (project.root.to_str().unwrap().to_owned(), beside(&project, "state"));
    project.set("MARINA_HOME", &state);
    symlink(&root, format!("{input}/project")).unwrap();
    for (given, why) in [
        (format!("{input}/absent"), "No such file or directory".to_owned()),
        (format!("{input}/sales.csv"), "it is not a folder".to_owned()),
        (format!("{root}/data"), format!("it overlaps the workspace root {root}")),
        (format!("{root}/.."), format!("it overlaps the workspace root {root}")),
        (format!("{input}/project"), format!("it overlaps the workspace root {root}")),
        (beside(&project, "state/data"), format!("it overlaps MARINA_HOME, {state}")),
        (input.clone(), format!("it overlaps the input root {input}")),
        (beside(&project, "in/deeper"), format!("it overlaps the input root {input}")),
    ] {
        project.set(OUTPUTS, &given);
        let exited = project.marina(&["-c", "code status"]);
        assert_eq!((exited.code, exited.stdout.as_str()), (1, ""), "{given}");
        assert_has(&exited.stderr, &format!("{OUTPUTS} cannot hold `{given}`: {why}"));
    }
}
