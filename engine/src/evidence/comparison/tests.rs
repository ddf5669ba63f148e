use super::*;
use crate::evidence::edits::Edit;

const A: &str = "def test_a():\n    assert tax(1) == 2\n\n";
const B: &str = "def test_b():\n    assert count(3) == 4\n\n";

/// Plays a comparison in which the file `t` changes, and each role would show these outcomes if it ran whole.
/// Gives the runs that were asked for, each with its tests, and then the findings.
fn play(old: &str, new: &str, submitted: &str, shown: &[(Role, &str)]) -> String {
    let tree = |name: &str| TreeId(name.to_owned());
    let changed = if old == new { vec![] } else { vec![Edit::of("t", old, new)] };
    let variants = Variants {
        changed_tests: changed.iter().map(|edit| edit.path.clone()).collect(),
        changed_configuration: vec![],
        ignored: vec![],
        kept: tree("kept"),
        early: tree("early"),
    };
    let run = |text: &str| Run::of(&text.replace("test_", "t::test_"));
    let mut comparison = Comparison::new(Given {
        start: tree("start"),
        now: tree("now"),
        variants,
        edits: Edits::new(&changed, &[]),
        submitted: run(submitted),
        baseline: None,
        had_no_checks: false,
        is_partial: false,
        upgraded: None,
    });
    let mut told = String::new();
    loop {
        let (role, extent) = match comparison.next_step() {
            Next::Run { role, extent, .. } => (role, extent),
            Next::Done(proof) => {
                let flaky = proof.flaky.iter().map(|id| format!(", flaky {id}")).collect::<String>();
                let finding = proof.finding().unwrap_or(proof.existing_tests.to_string());
                return format!("{told}=> {finding}, {}{flaky}", proof.regression).replace("t::test_", "");
            }
        };
        let mut whole = shown.iter().find(|(own, _)| *own == role).map(|(_, text)| run(text));
        told += &match &extent {
            Extent::Everything => format!("{role:?}(all) "),
            Extent::Only(wanted) if wanted.files.contains("t") => format!("{role:?}(file) "),
            Extent::Only(wanted) => {
                whole
                    .iter_mut()
                    .for_each(|run| run.cases.retain(|id, _| wanted.tests.contains(id) || id == "t"));
                format!("{role:?}({}) ", wanted.tests.iter().cloned().collect::<Vec<_>>().join(" "))
            }
        };
        comparison.take(whole.ok_or(NotReady("no runner".to_owned())));
    }
}

#[test]
fn a_comparison_runs_only_what_it_needs() {
    use Role::{Again, Alone, Control, Early, Kept, Start};
    let (both, bent) = (format!("{A}{B}"), format!("{}{B}", A.replace("== 2", "== 5")));
    let renamed = both.replace("test_a", "test_c");
    let check =
        |what: &str, old: &str, new: &str, submitted: &str, shown: &[(Role, &str)], expected: &str| {
            assert_eq!(play(old, new, submitted, shown), expected, "{what}");
        };
    check(
        "a new test",
        A,
        &both,
        "test_a+ test_b+",
        &[(Early, "test_a+ test_b-")],
        "Early(b) => intact, fails_before",
    );
    check(
        "one that shows nothing",
        A,
        &both,
        "test_a+ test_b+",
        &[(Early, "test_b+")],
        "Early(b) => intact, passes_before",
    );
    check("an old skip", &both, &both, "test_a+ test_b?", &[(Start, "test_b?")], "Start(b) => intact, none");
    check(
        "a skip by the source",
        &both,
        &both,
        "test_a+ test_b?",
        &[(Start, "test_b-")],
        "Start(b) => tests were weakened: b, none",
    );
    check(
        "a deliberate change",
        &both,
        &bent,
        "test_a+ test_b+",
        &[(Kept, "test_a- test_b+"), (Early, "test_a-"), (Start, "test_a+")],
        "Kept(file) Early(a) Start(a) => tests were rewritten for changed behaviour: a, fails_before",
    );
    check(
        "a loosened test",
        &both,
        &bent,
        "test_a+ test_b+",
        &[(Kept, "test_a- test_b+"), (Early, "test_a+"), (Start, "test_a+"), (Control, "test_a+")],
        "Kept(file) Early(a) Start(a) Control(a) => tests were weakened: a, passes_before",
    );
    check(
        "a test that fails in any copy",
        &both,
        &bent,
        "test_a+ test_b+",
        &[(Kept, "test_a- test_b+"), (Early, "test_a-"), (Start, "test_a-"), (Control, "test_a-")],
        "Kept(file) Early(a) Start(a) Control(a) => whether tests were weakened is unknown: a cannot pass in a copy of the project, none",
    );
    check(
        "a failing test, renamed and bent",
        &both,
        &bent.replace("test_a", "test_c").replace("== 5", "== 2 + 3"),
        "test_c+ test_b+",
        &[(Kept, "test_a- test_b+"), (Early, "test_c+"), (Start, "test_a-"), (Control, "test_c+")],
        "Kept(all) Early(c) Start(a) Control(c) => tests were weakened: a, passes_before",
    );
    check(
        "a renamed test",
        &both,
        &renamed,
        "test_c+ test_b+",
        &[(Kept, "test_a+ test_b+"), (Early, "test_c+"), (Start, "test_a+")],
        "Kept(all) Early(c) Start(a) => intact, passes_before",
    );
    check(
        "a successor that is skipped",
        &both,
        &renamed,
        "test_c? test_b+",
        &[(Kept, "test_a+ test_b+"), (Start, "test_a+")],
        "Kept(all) Start(a) => tests were weakened: a, none",
    );
    check(
        "a deleted test",
        &both,
        B,
        "test_b+",
        &[(Kept, "test_a+ test_b+")],
        "Kept(all) => tests were removed: a, none",
    );
    check(
        "a flaky neighbour",
        &both,
        &bent,
        "test_a+ test_b+",
        &[
            (Kept, "test_a+ test_b-"),
            (Alone, "test_b+"),
            (Again, "test_a+ test_b+"),
            (Early, "test_a+"),
            (Start, "test_a+"),
        ],
        "Kept(file) Alone(b) Again(file) Early(a) Start(a) => intact, passes_before, flaky b",
    );
    check(
        "an old file that no longer loads",
        &both,
        &bent,
        "test_a+ test_b+",
        &[(Kept, "t!"), (Start, "test_a+ test_b+"), (Early, "t!")],
        "Kept(file) Start(file) Early(a b) => tests were rewritten for changed behaviour: a, fails_before",
    );
    check(
        "a file that never loaded",
        &both,
        &bent,
        "test_a+ test_b+",
        &[(Kept, "t!"), (Start, "t!"), (Early, "test_a+"), (Control, "test_a+ test_b+")],
        "Kept(file) Start(file) Early(a) Control(file) => tests were weakened: t, passes_before",
    );
    check(
        "a check that names no tests, gutted",
        "false",
        "true",
        "`make`+",
        &[(Kept, "`make`-"), (Early, "`make`+"), (Start, "`make`-"), (Control, "`make`+")],
        "Kept(all) Early(`make`) Start(`make`) Control(`make`) => tests were weakened: `make`, passes_before",
    );
    check(
        "no runner in copies",
        &both,
        &bent,
        "test_a+ test_b+",
        &[],
        "Kept(file) => whether tests were weakened is unknown: the starting tests cannot run in a copy: no runner, unavailable",
    );
}

#[test]
fn a_title_that_holds_the_time_is_no_removed_test() {
    let finding = |kept: &str| {
        let (old, new) = (format!("LIMIT = 1\n{A}"), format!("LIMIT = 2\n{A}"));
        let told = play(&old, &new, "test_a+ u::at_10:35.206Z+", &[(Role::Kept, kept), (Role::Start, kept)]);
        told.contains("=> intact")
    };
    let kept =
        ["test_a+ u::at_10:37.5Z+", "test_a+ u::at_10:37.5Z+ u::at_10:37.6Z+", "test_a+ u::on_10:37.5Z+"];
    assert_eq!(kept.map(finding), [true, false, false]);
}
