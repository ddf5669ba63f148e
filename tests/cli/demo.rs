//! `marina demo`, with and without a model.

use crate::support::project::*;

#[test]
fn without_a_key_it_applies_a_prepared_patch_and_says_so() {
    assert_whole_demo(&Project::loose(&[]), "Rust");
}

#[test]
fn without_rust_it_takes_python_and_then_node() {
    if !available(&["python3", "--version"]) || !available(&["npm", "--version"]) {
        return;
    }
    let mut project = Project::loose(&[]);
    project.set("PATH", &format!("{}:{}", project.root.display(), project.env["PATH"]));
    let take_away =
        |program| std::os::unix::fs::symlink(which::which("false").unwrap(), project.root.join(program));
    for (absent, language) in [("cargo", "Python"), ("python3", "JavaScript")] {
        take_away(absent).unwrap();
        assert_whole_demo(&project, language);
    }
    take_away("npm").unwrap();
    assert_has(&project.marina(&["demo"]).stderr, "it needs one of `cargo`, `python3` and `npm`");
}

fn assert_whole_demo(project: &Project, language: &str) {
    let exited = project.marina(&["demo"]);
    assert_eq!(exited.code, 0, "{exited:?}");
    let mut rest = exited.stdout.as_str();
    for part in [
        language,
        "Verification failed",
        "tests were weakened",
        "applies a prepared patch",
        "Verification passed: tests: 3 passed",
        "Verification: passed",
        "Verification: stale",
    ] {
        assert_has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
}

#[test]
fn with_a_key_the_coder_makes_the_fix() {
    let mut project = Project::loose(&[]);
    let _model = project.script(vec![fix(), summary()]);
    let exited = project.marina(&["demo"]);
    assert_eq!(exited.code, 0, "{exited:?}");
    assert_has(&exited.stdout, "Verification: passed");
    assert!(!exited.stdout.contains("prepared"));
}

#[test]
fn a_coder_that_fixes_nothing_fails_the_demo() {
    let mut project = Project::loose(&[]);
    let _model = project.script(vec![summary()]);
    assert_eq!(project.marina(&["demo"]).code, 1);
}
