//! The coder's shell: what its commands change is the attempt's, and none of them verifies anything.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

fn paths(result: &Value) -> Vec<&str> {
    result["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

fn with(line: &str, field: &str, value: Value) -> Step {
    Step::tool("shell", json!({"command": line, field: value}))
}

#[test]
fn a_line_has_a_folder_a_time_limit_and_bounded_output() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[("sub/a", "")]);
    let model = project.script(vec![
        with("[[ -f a ]] && echo {1,2}$PWD | tr / _", "cwd", json!("sub")),
        with("pwd", "cwd", json!("..")),
        with("echo begun; sleep 600", "timeout", json!(1)),
        with("true", "timeout", json!("2h")),
        sh("seq 1000000"),
        Step::text("Done."),
    ]);
    let exited = project.marina(&["-c", "code do Try the shell"]);
    let told = results(&model);
    let expected = [
        "_sub 2_",
        "leads outside the workspace",
        "begun\n\n[marina: it was ended after 1s",
        "an hour at most",
        "\n1000000\n",
    ];
    told.iter().zip(expected).for_each(|(told, part)| assert_has(told, part));
    assert!(told[4].len() < 30_000, "{exited:?}");
}

#[test]
fn a_long_command_streams_to_the_user() {
    let project = Project::committed(&[]);
    let mut child = project.start(&["-c", "code shell echo first; until [ -e go ]; do sleep 0.1; done"]);
    let (mut progress, mut shown, mut byte) = (child.stderr.take().unwrap(), Vec::new(), [0]);
    while !shown.ends_with("│ first".as_bytes()) {
        progress.read_exact(&mut byte).unwrap();
        shown.extend(byte);
    }
    project.write("go", "");
    assert!(child.wait().unwrap().success());
}

#[test]
fn undo_takes_back_what_commands_did_to_ignored_files_and_those_too_big_to_save_are_read_only() {
    if !has_whole_fence() {
        return;
    }
    let mut project =
        Project::committed(&[(".gitignore", "data/\n*.log\n*.bin\nbuild/\nlocal.ini\n"), ("a.txt", "a\n")]);
    for (path, text) in [("data/deep/rows.csv", "1,2\n"), ("local.ini", "mine\n"), ("build/old.o", "")] {
        project.write(path, text);
    }
    std::fs::File::create(project.root.join("model.bin")).unwrap().set_len(33 << 20).unwrap();
    let wreck =
        "rm -rf data build; echo theirs > local.ini; echo run > run.log; mv a.txt b.txt; rm model.bin";
    let model = project.script(vec![sh(wreck), Step::text("Done.")]);
    let result = project.task(&[]);
    assert_eq!(paths(&result), ["a.txt", "b.txt", "data/deep/rows.csv", "local.ini"]);
    assert_has(&results(&model)[0], "model.bin is read-only, since no undo could bring it back");

    project.write("run.log", "a later run\n");
    project.ok("code undo");
    assert_eq!(
        ["data/deep/rows.csv", "local.ini", "a.txt", "run.log"].map(|path| project.read(path)),
        ["1,2\n", "mine\n", "a\n", "a later run\n"]
    );
    assert_eq!((project.git(&["status", "--short"]), project.has("model.bin")), (String::new(), true));
}

#[test]
fn tests_that_pass_in_the_shell_verify_nothing_and_nor_does_an_ignored_file_made_there() {
    if !has_whole_fence() {
        return;
    }
    for (line, verification) in [
        ("grep -q no a.txt", "not_applicable"),
        ("echo yes > local.ini", "failed"),
        ("echo yes > local.ini; make", "failed"),
        ("echo yes > a.txt", "passed"),
    ] {
        let mut project = Project::committed(&[
            (".gitignore", "local.ini\n"),
            ("a.txt", "no\n"),
            ("Makefile", "test:\n\t@grep -qs yes a.txt local.ini\n"),
        ]);
        let _model = project.script(vec![sh(line), summary()]);
        assert_eq!(project.task(&[])["verification"], verification, "{line}");
    }
}

#[test]
fn a_package_may_be_installed_but_not_edited_by_hand() {
    if !has_whole_fence() || !available(&["npm", "--version"]) {
        return;
    }
    let mut project = Project::committed(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        (
            "a.test.js",
            "require('node:test')('two', () => require('node:assert').equal(require('two'), 2));\n",
        ),
        ("two/package.json", r#"{"name": "two", "version": "1.0.0"}"#),
        ("two/index.js", "module.exports = 2;\n"),
    ]);
    let install = "npm install --offline --install-links --no-audit ./two";
    let mut task = |line: &str, flags: &[&str]| {
        let _model = project.script(vec![sh(line), summary()]);
        let result = project.task(flags);
        json!([result["status"], result["proof"]["existingTests"] == "packages_edited"])
    };
    assert_eq!(task(&format!("{install} && node -e \"require('two')\""), &[]), json!(["verified", false]));
    assert_eq!(
        task("echo >> node_modules/two/index.js; touch b", &["--allow-test-changes"]),
        json!(["unverified", true])
    );
    assert_eq!(task("touch c", &[]), json!(["unverified", true]));
    assert_eq!(task(&format!("rm -r node_modules; {install}; touch d"), &[]), json!(["verified", false]));
    let script = format!("echo 'rm -r node_modules; {install}' > setup; sh setup");
    assert_eq!(task(&script, &[]), json!(["verified", false]));
    let edit_and_install =
        "echo >> node_modules/two/index.js; touch e; npm rebuild; touch node_modules/.package-lock.json";
    assert_eq!(task(edit_and_install, &[]), json!(["unverified", true]));
}

#[test]
fn a_question_gets_a_shell_that_only_reads() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[("a.txt", "one\n")]);
    let steps = vec![
        sh("git log --format=%s; rm a.txt"),
        with("rm a.txt", "outside", json!(true)),
        Step::text("One."),
    ];
    let model = project.script(steps);
    assert_eq!(project.task(&["--ask", "--allow", "rm"])["status"], "answered");
    let [inside, outside] = results(&model).try_into().unwrap();
    assert!(inside.contains("fixture") && inside.contains("commands only read here"), "{inside}");
    assert!(outside.contains("none can leave the fence") && project.has("a.txt"), "{outside}");
}

#[test]
fn a_server_runs_in_the_background_is_read_and_stopped_and_ends_with_the_attempt() {
    if !has_whole_fence() || !available(&["python3", "--version"]) || !available(&["curl", "--version"]) {
        return;
    }
    let mut project = Project::committed(&[("index.html", "served")]);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let saved = project.root.join("saved.md");
    let job = |action: &str, job: u64| Step::call(json!({"action": action, "job": job}));
    let model = project.script(vec![
        with(&format!("touch made; python3 -m http.server -b 127.0.0.1 {port}"), "background", json!(true)),
        with("sleep 600", "background", json!(true)).before(move || std::fs::write(&saved, "mine").unwrap()),
        sh(&format!("until curl -s 127.0.0.1:{port}; do sleep 0.1; done; touch own")),
        job("background", 1),
        job("background stop", 2),
        Step::text("Done."),
    ]);
    let result = project.task(&[]);
    project.ok("code undo");
    assert_eq!((project.has("saved.md"), project.has("own")), (true, false));
    let expected = ["Job 1 (running)", "Job 2 (running)", "served", "GET / HTTP", "Job 2 (stopped)"];
    results(&model).iter().zip(expected).for_each(|(told, part)| assert_has(told, part));
    assert_eq!((paths(&result), TcpStream::connect(("127.0.0.1", port)).is_ok()), (vec!["own"], false));
}

#[test]
fn the_coder_edits_on_after_its_own_formatter_but_not_after_someone_elses_change() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[("a.txt", "one  two\n"), ("b.txt", "one  two\n")]);
    let file = project.root.join("b.txt");
    let format =
        sh("sed -i 's/  / /' *.txt").before(move || std::fs::write(&file, "one  two  mine\n").unwrap());
    let edits = edit("a.txt", "two", "2").and(edit("b.txt", "two", "2"));
    let _model = project.script(vec![read("a.txt").and(read("b.txt")), format, edits, Step::text("Done.")]);
    project.ok("code do Tidy them");
    assert_eq!(["a.txt", "b.txt"].map(|path| project.read(path)), ["one 2\n", "one two  mine\n"]);
}

#[test]
fn the_coder_cannot_write_a_hook_with_its_other_tools_either() {
    let mut project = Project::committed(&[]);
    let model = project.script(vec![write(".claude/settings.json", "{}"), Step::text("Done.")]);
    project.ok("code do Add a hook");
    assert_has(&results(&model)[0], "run code outside the fence");
    project.ok("code write .claude/settings.json\n{}");
}

#[test]
fn data_that_is_named_like_build_output_comes_back_and_a_private_file_stays_private() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[(".gitignore", "data/\nout/\n")]);
    let files = ["data/target/labels.csv", "data/mesh.node", "out/results.csv"];
    files.into_iter().for_each(|path| project.write(path, "mine"));
    let private = project.root.join(files[0]);
    std::fs::set_permissions(&private, std::fs::Permissions::from_mode(0o600)).unwrap();
    let folder = project.root.join("out");
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o700)).unwrap();
    let _model = project.script(vec![sh("rm -rf data out"), Step::text("Done.")]);
    project.task(&[]);
    project.ok("code undo");
    assert_eq!(files.map(|path| project.read(path)), ["mine"; 3]);
    assert_eq!(
        [private, folder].map(|path| path.metadata().unwrap().permissions().mode() & 0o777),
        [0o600, 0o700]
    );
}

#[test]
fn the_coder_can_use_and_remove_the_keys_and_repositories_that_it_made() {
    if !has_whole_fence() {
        return;
    }
    let mut project = Project::committed(&[]);
    let steps = vec![
        sh("echo DEBUG=1 > .env; git init -q repro"),
        sh("cat .env; rm -r .env repro"),
        Step::text("Done."),
    ];
    let model = project.script(steps);
    project.task(&[]);
    assert_has(&results(&model)[1], "DEBUG=1");
    assert_eq!([".env", "repro"].map(|path| project.has(path)), [false; 2]);
}

#[test]
fn passwords_in_the_addresses_of_the_environment_are_masked() {
    let mut project = Project::committed(&[]);
    project.set("DATABASE_URL", "postgres://shop:made-up-word@localhost/shop");
    let text = project.ok("code shell echo $DATABASE_URL");
    assert!(text.contains("@localhost/shop") && !text.contains("made-up-word"), "{text}");
}
