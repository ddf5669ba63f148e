//! Files that are large, ignored, oddly named or not in UTF-8.

use super::*;

#[test]
fn a_file_over_the_limit_is_left_out_by_name_and_still_binds_the_verdict() {
    for mode in ["checks", "candidate"] {
        let mut project = Project::discount();
        project.set("MARINA_CODE_CAPTURE_MAX_FILE_BYTES", "10000");
        project.write("samples.bin", [1; 10_001]);
        let _model = project.script(vec![fix(), summary()]);
        let exited = project.marina(&["-p", TASK, "--verification", mode]);
        assert_eq!(exited.code, 0, "{exited:?}");
        assert_has(&exited.stderr, "checked by hash and beyond an undo: samples.bin");
        project.write("samples.bin", [2; 10_001]);
        assert_eq!(project.reply("code review")["data"]["isVerified"], false);
        project.ok("code undo");
        assert_eq!(
            (project.read("src/lib.rs"), project.read("samples.bin")),
            (BROKEN.into(), "\u{2}".repeat(10_001))
        );
    }
}

#[test]
fn an_edit_of_a_file_that_is_not_utf8_is_made_only_where_its_bytes_are_certain() {
    // In Shift-JIS the second byte of the first character is that of a backslash.
    let (project, text) = (Project::loose(&[]), b"\x95\\ = 1\nlimit = 1\n");
    project.write("app.ini", text);
    assert_has(&project.not_ok("code edit app.ini limit 上限"), "is not UTF-8, so the bytes for '上'");
    assert_has(&project.not_ok("code edit app.ini '\\' /"), "in the middle of a character");
    project.ok("code edit app.ini limit most");
    assert_eq!(std::fs::read(project.root.join("app.ini")).unwrap(), b"\x95\\ = 1\nmost = 1\n");
}

#[test]
fn a_tracked_file_is_found_though_a_rule_ignores_it() {
    let project = Project::committed(&[("dist/kept.js", "needle\n")]);
    project.write(".gitignore", "dist/\n");
    project.write("dist/built.js", "needle\n");
    assert_eq!(project.reply("code files")["data"]["paths"], json!([".gitignore", "dist/", "dist/kept.js"]));
    assert_eq!(
        project.reply("code search needle")["data"]["hits"],
        json!([{"path": "dist/kept.js", "line": 1, "text": "needle"}])
    );
}

#[test]
fn a_name_that_only_looks_the_same_is_offered_and_gets_no_twin() {
    for (stored, typed) in [("cafe\u{301}.txt", "caf\u{e9}.txt"), ("9.41\u{202f}AM/a.txt", "9.41 AM/a.txt")] {
        let mut project = Project::loose(&[(stored, "kept")]);
        assert_has(&project.not_ok(&format!("code read \"{typed}\"")), stored.split('/').next().unwrap());
        assert_has(&project.work(vec![write(typed, "twin")]), "They look alike");
        assert_eq!(files_under(&project.root), [project.root.join(stored)]);
    }
}
