//! A verified fix with a new test, beside the project's own test command.

use std::time::Duration;

use marina_scripted_model::ScriptedModel;
use rustix::process::{Pid, Signal, kill_process};

use crate::measure::{Run, medians, timed};
use crate::report::{Figure, Must, Report};
use crate::support::project::{Project, edit, read, summary, wait_until};

const TESTS_PER_FILE: usize = 25;
/// With 20 files, the suite takes over 5 s.
const SECONDS_PER_TEST: f64 = 0.01;
const TEST_FILE: &str = "tests/test_shop0.py";
const SKIPPED: &str =
    "@pytest.mark.skip(reason='needs a printer')\ndef test_receipt():\n    assert shop.print_receipt()\n";
const NEW_TEST: &str =
    "def test_commas():\n    assert shop.quantity('1,000') == 1000\n\n\ndef test_quantity0(";

pub(crate) fn fix(report: &mut Report) {
    let rounds = || {
        let [(checks, own), (candidate, _)] =
            ["checks", "candidate"].map(|mode| round(report.size(2, 20), mode));
        [checks, candidate, own]
    };
    let [checks, candidate, own] = medians(report.size(1, 5), rounds);
    let peer = ("`python3 -m pytest`", own);
    report.compare("A verified fix with a new test", checks, peer, Must::AtMost(2.0));
    report.compare("That fix as a candidate", candidate, peer, Must::AtMost(2.0));
}

/// The suite here keeps the processor busy in the changed file, which is the worst case for measuring lines.
pub(crate) fn check(report: &mut Report) {
    let project = shop(1);
    let steps = report.size(1_000, 1_500_000);
    let test = format!(
        "import shop\n\n\ndef test_busy{{}}():\n    assert sum(shop.quantity(str(n)) for n in range({steps}))\n"
    );
    (0..20).for_each(|file| {
        project.write(&format!("tests/test_busy{file}.py"), test.replace("{}", &file.to_string()))
    });
    project.commit();
    project.write("shop.py", project.read("shop.py").replace("int(text)", "int(text.replace(',', ''))"));
    project.write(TEST_FILE, project.read(TEST_FILE).replace("def test_quantity0(", NEW_TEST));
    let time = |program: &str, arguments: &[&str]| {
        Figure::Time(Run::of(project.program(program).args(arguments), 0).cost().time)
    };
    let suite = |line: &str| {
        project.ok(line);
        last_suite(&project)
    };
    let rounds = || {
        let whole = [time(env!("CARGO_BIN_EXE_marina"), &["check"]), time("python3", &["-m", "pytest"])];
        [whole[0], whole[1], watched_suite(&project), suite("code verify scope:full")]
    };
    let [check, own, watched, unwatched] = medians(report.size(1, 5), rounds);
    report.compare(
        "`marina check` of a fix with a new test",
        check,
        ("`python3 -m pytest`", own),
        Must::AtMost(2.5),
    );
    report.compare(
        "The suite while its reach is recorded",
        watched,
        ("Without that", unwatched),
        Must::AtMost(1.33),
    );
}

/// A proof that needs several copies of a large project, whole and then cut short while the first is being made.
pub(crate) fn large(report: &mut Report) {
    let project = shop(1);
    for file in 0..report.size(100, 100_000) {
        project.write(&format!("data/{}/{file}.txt", file / 100), format!("row {file}\n"));
    }
    project.git(&["config", "gc.auto", "0"]);
    project.git(&["config", "maintenance.auto", "false"]);
    project.commit();
    project.git(&["gc", "-q"]);
    project.write("shop.py", project.read("shop.py").replace("int(text)", "int(text) + 1000"));
    project.write(TEST_FILE, project.read(TEST_FILE).replace("== ", "== 1000 + "));
    let checked = Run::of(project.program(env!("CARGO_BIN_EXE_marina")).arg("check"), 0).cost().time;

    let mut marina = project.start(&["check", "--proof", "strict"]);
    let copies = || {
        std::fs::read_dir(&project.env["TMPDIR"])
            .unwrap()
            .flatten()
            .any(|copy| copy.path().join("data").exists())
    };
    wait_until("a copy is begun", copies);
    let (stopped, _) = timed(|| {
        kill_process(Pid::from_child(&marina), Signal::TERM).unwrap();
        marina.wait().unwrap()
    });
    assert!(!copies(), "a copy is left");
    report.row(
        "A rewritten test among 100,000 files",
        &[checked, stopped].map(|time| Figure::Time(time).to_string()),
    );
}

/// The suite's own time in a task that changes its busiest line.
fn watched_suite(project: &Project) -> Figure {
    let (mut marina, fixed) = (project.program(env!("CARGO_BIN_EXE_marina")), project.read("shop.py"));
    let model = ScriptedModel::start(vec![edit("shop.py", "(',', '')", "(',', '', -1)"), summary()]);
    Run::of(marina.envs(model.env("openai")).args(["-p", "Be explicit."]), 0);
    project.write("shop.py", fixed);
    last_suite(project)
}

fn last_suite(project: &Project) -> Figure {
    let last = project.reply("code show last verification");
    Figure::Time(Duration::from_millis(last["data"]["checks"][0]["durationMs"].as_u64().unwrap()))
}

/// The time of the whole task in a new project, and then that of the project's tests.
fn round(files: usize, mode: &str) -> (Figure, Figure) {
    let mut project = shop(files);
    let _model = project.script(vec![
        read("shop.py"),
        edit("shop.py", "int(text)", "int(text.replace(',', ''))"),
        read(TEST_FILE),
        edit(TEST_FILE, "def test_quantity0(", NEW_TEST),
        summary(),
    ]);
    let (mut marina, mut pytest) =
        (project.program(env!("CARGO_BIN_EXE_marina")), project.program("python3"));
    marina.args(["--verification", mode, "-p", "Accept commas in a quantity."]);
    pytest.args(["-m", "pytest"]);
    let [ours, own] = [marina, pytest].map(|command| Figure::Time(Run::of(&command, 0).cost().time));
    assert!(project.read(TEST_FILE).contains(NEW_TEST), "the new test is missing");
    (ours, own)
}

/// It has an ignored file and a skipped test, as most real projects do, since each can cost a run.
fn shop(files: usize) -> Project {
    let project = Project::committed(&[
        ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
        (".gitignore", "__pycache__/\n.pytest_cache/\n*.log\n"),
        ("shop.py", "def quantity(text):\n    return int(text)\n"),
        ("tests/test_receipt.py", &format!("import pytest, shop\n\n\n{SKIPPED}")),
        ("debug.log", "started\n"),
    ]);
    let test = |number| {
        format!(
            "\n\ndef test_quantity{number}():\n    time.sleep({SECONDS_PER_TEST})\n    assert shop.quantity('{number}') == {number}\n"
        )
    };
    for file in 0..files {
        let tests: String = (0..TESTS_PER_FILE).map(test).collect();
        project.write(&format!("tests/test_shop{file}.py"), format!("import time, shop\n{tests}"));
    }
    project.commit();
    project
}
