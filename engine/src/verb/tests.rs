use serde_json::json;

use super::*;
use crate::agents::transcript::ToolCall;
use crate::evidence::order::Target;
use crate::project::check::{Argv, Step};
use crate::project::recipe::Recipe;
use crate::project::source::LineRange;
use crate::session::{Blocker, Contract, Kind, Mode, Reference};
use crate::world::dialect::Dialect;

fn parse(line: &str) -> Result<Request, String> {
    match Line::parse(line, false, Surface::Program, &Dialect::default())
        .map_err(|refusal| refusal.to_string())?
    {
        Line::Call(call) => Ok(call.request),
        bare => panic!("{bare:?}"),
    }
}

fn from_tool(arguments: serde_json::Value) -> Result<Request, String> {
    let call = ToolCall { id: "1".into(), name: "marina_code".into(), arguments: arguments.to_string() };
    parse_tool_call(&call).map(|call| call.request).map_err(|refusal| refusal.to_string())
}

fn read(path: &str, range: Option<(u64, Option<u64>)>) -> Request {
    FileVerb::Read { path: path.into(), lines: range.map(|(first, last)| LineRange { first, last }) }.into()
}

fn search(query: &str, path: Option<&str>) -> Request {
    FileVerb::Search {
        search: crate::project::source::Search {
            query: query.into(),
            path: path.map(Into::into),
            ..Default::default()
        },
    }
    .into()
}

fn edit(old: &str, new: &str, all: bool) -> Request {
    ChangeVerb::Edit { path: "a b.py".into(), edit: Replacement { old: old.into(), new: new.into(), all } }
        .into()
}

#[test]
fn lines_become_requests() {
    let checks = Contract { verification: Some(Mode::Checks), unattended: true, ..Contract::default() };
    let task = |text: &str, contract| {
        Request::from(AttemptVerb::Do {
            task: TaskTerms { text: text.into(), contract, ..TaskTerms::default() },
        })
    };
    let pytest = Step::Command(Argv::of(&["pytest", "-k", "a or b"]));
    for (line, request) in [
        ("code", SessionVerb::Enter.into()),
        ("\u{feff}/CODE Status\r\n", StatusVerb::Status.into()),
        ("/status", StatusVerb::Status.into()),
        ("code read src/a.rs", read("src/a.rs", None)),
        ("code cat my notes.txt:3-9", read("my notes.txt", Some((3, Some(9))))),
        ("code read 'chapter 1' 40", read("chapter 1", Some((40, None)))),
        ("code read \"chapter 1\"", read("chapter 1", None)),
        ("code search off  by one", search("off  by one", None)),
        ("code search don't path:src", search("don't", Some("src"))),
        ("code search std::fs", search("std::fs", None)),
        ("code search path: String", search("path: String", None)),
        ("code search path:\"src/my folder\" -- a -- b", search("a -- b", Some("src/my folder"))),
        ("code search path:src -- path:literal", search("path:literal", Some("src"))),
        ("code edit \"a b.py\" 'x = \"1\"' '' all", edit("x = \"1\"", "", true)),
        (
            "code edit 'a b.py'\r\n<<<<<<< OLD\r\n  a\r\nb\r\n=======\r\n$1\r\n>>>>>>> NEW\r\n",
            edit("  a\nb", "$1", false),
        ),
        ("code edit 'a b.py' all\n<<<<<<<\na\n=======\n>>>>>>>", edit("a", "", true)),
        ("code write a\n one\n\n", ChangeVerb::Write { path: "a".into(), content: " one\n\n".into() }.into()),
        (
            "code propose It's fixed\n-a\n+b",
            ChangeVerb::Propose { title: Some(Title("It's fixed".into())), diff: "-a\n+b".into() }.into(),
        ),
        ("code apply", ChangeVerb::Apply { artifact_id: None }.into()),
        (
            "code show last patch",
            RecordVerb::Show { artifact_id: Reference::Last(Some(Kind::Patch)), lines: None }.into(),
        ),
        (
            "code revert before the refactor",
            ChangeVerb::Revert { artifact_id: Reference::Named("before the refactor".into()) }.into(),
        ),
        ("code artifacts kind patch", RecordVerb::Artifacts { flag: true, kind: Some(Kind::Patch) }.into()),
        ("code run pytest -k 'a or b'", CheckVerb::Run { command: Runnable::Listed(pytest.clone()) }.into()),
        (
            "code run --argv [\"pytest\", \"-k\", \"a or b\"]",
            CheckVerb::Run { command: Runnable::Listed(pytest.clone()) }.into(),
        ),
        (
            "code test tests/a.py -x",
            CheckVerb::Test {
                command: Some(Selectors(Step::Test { arguments: vec!["tests/a.py".into(), "-x".into()] })),
            }
            .into(),
        ),
        (
            "code recipe save Default lint then pytest -k 'a or b'",
            CheckVerb::SaveRecipe {
                title: RecipeName("default".into()),
                command: Chain(Recipe(vec![Step::Lint, pytest])),
            }
            .into(),
        ),
        (
            "code do verification:checks owner:unattended -- owner:x --\nmore",
            task("owner:x --\nmore", checks),
        ),
        ("code do http://a.test fails -- why", task("http://a.test fails -- why", Contract::default())),
        (
            "code blocked kind:impossible no data",
            AttemptVerb::Blocked { kind: Some(Blocker::Impossible), text: "no data".into() }.into(),
        ),
    ] {
        assert_eq!(parse(line), Ok(request), "{line}");
    }
}

#[test]
fn bad_lines_name_their_fault() {
    for (line, start) in [
        ("code chekpoint", "Unknown verb `chekpoint`. Did you mean `code checkpoint`?"),
        ("code frobnicate", "Unknown verb `frobnicate`. Nothing was done."),
        ("code read", "The path is missing.\nUsage: code read <path> [first-last]"),
        ("code review approve \"\"", "The attempt is empty."),
        ("code read a 9-3", "`9-3` is not a range of lines"),
        ("code status please", "`please` was not expected."),
        ("code status\nstop", "It takes one line."),
        ("code patch Title", "The diff is missing."),
        ("code edit a x", "It needs the old text and the new text."),
        ("code do verification:maybe -- x", "`maybe` is not one of: checks"),
        (
            "code do verfication:checks x",
            "Unknown option `verfication:`. Use verification: tests: failures: proof: untested: owner:",
        ),
        ("code do speed:fast -- x", "Unknown option `speed:`."),
        ("code verify speed:fast", "Unknown option `speed:`. Use scope: budget: typecheck: dependencies:"),
        ("code verify start scope:some", "`scope:some` is not one of: auto, changed, full, changed+full."),
        ("code verify budget:soon", "`budget:soon` is not a time"),
        ("code verify delivery", "The manifest is missing."),
        ("code run pytest 'open", "`pytest 'open` is not allowed: a quote is not closed."),
        ("code test ../elsewhere", "`test ../elsewhere` is not allowed"),
        ("code recipe save detected test", "A recipe's name is"),
        (
            &format!("code recipe save big test{}", " then test".repeat(8)),
            "The recipe is over the limit of 8 steps.",
        ),
        (&format!("code observe {}", "x".repeat(300_000)), "The text is over the limit of 256 KiB."),
    ] {
        let said = parse(line).unwrap_err();
        assert!(said.starts_with(start), "{said}");
    }
}

#[test]
fn in_code_mode_a_sentence_that_starts_with_a_verb_is_no_verb() {
    let is_verb = |line, surface| {
        matches!(
            Line::parse(line, true, surface, &Dialect::default()),
            Ok(Line::Call(_) | Line::Bare { verb: Ok(_), .. })
        )
    };
    for line in [
        "stop editing the tests",
        "do not touch b.rs",
        "build a parser",
        "run the app",
        "/usr/bin/env fails",
        "write a test",
        "edit README.md to clarify",
        "Code is broken in a.py",
    ] {
        assert!(!is_verb(line, Surface::Program), "{line}");
    }
    for line in [
        "observe that it fails",
        "start with the parser",
        "plan a rewrite",
        "search for the bug",
        "checkpoint handling is broken",
    ] {
        assert_eq!(
            [is_verb(line, Surface::Program), is_verb(line, Surface::Terminal)],
            [true, false],
            "{line}"
        );
    }
    for line in [
        "status",
        "done",
        "edit a.py 'x' y",
        "search off by one",
        "checkpoint before-fix",
        "/observe it fails",
        "code plan it",
        "do verification:checks -- fix it",
    ] {
        assert!(is_verb(line, Surface::Terminal), "{line}");
    }
    assert_eq!(parse("test that it works").unwrap().mentions()[0], Mention::Path("that"));
}

#[test]
fn only_a_prefixed_verb_waits_for_its_body() {
    let lines = [
        "code patch Fix",
        "/write a.txt",
        "code edit a",
        "code edit a x y",
        "code write",
        "patch it up",
        "code patch\n-a",
    ];
    assert_eq!(lines.map(wants_body), [true, true, true, false, false, false, false]);
}

#[test]
fn tool_calls_become_the_same_requests() {
    assert_eq!(
        from_tool(json!({"action": "read", "path": "a 1", "lines": "2-3", "query": ""})),
        Ok(read("a 1", Some((2, Some(3)))))
    );
    assert_eq!(
        from_tool(json!({"action": "search", "query": "path:x", "path": null})),
        Ok(search("path:x", None))
    );
    assert_eq!(
        from_tool(
            json!({"action": "edit", "path": "a b.py", "oldText": " a\n", "newText": "", "all": false})
        ),
        Ok(edit(" a\n", "", false))
    );
    assert_eq!(
        from_tool(json!({"action": "write", "path": "a"})),
        Err("The content is missing.\nUsage: write(path, content)".to_owned())
    );
    assert!(
        from_tool(json!({"action": "revert", "artifactId": "last"}))
            .unwrap_err()
            .starts_with("`action` must be one of: files,")
    );
    assert_eq!(
        from_tool(json!({"action": "writer"})),
        Err("Send that as action world, with the command `code writer [participant]`. Nothing was done."
            .to_owned())
    );
    assert!(from_tool(json!(["read"])).unwrap_err().starts_with("The arguments are not a JSON object"));
}

#[test]
fn every_verb_that_acts_has_a_gate_and_no_name_is_used_twice() {
    let mut names = std::collections::BTreeSet::new();
    for verb in Verb::all() {
        assert!(verb.reach != Reach::Acts || verb.gate.is_some(), "{}", verb.name);
        assert!(
            verb.names().all(|name| names.insert((verb.namespace == Namespace::World, name))),
            "{}",
            verb.name
        );
    }
}

#[test]
fn the_command_that_repeats_a_verification_parses_to_the_same_order() {
    let line = "code verify delivery manifest:'my d.json' dependencies:npm";
    for line in
        [line, "code verify candidate scope:changed+full budget:1m30s typecheck:off dependencies:auto"]
    {
        let (target, choices) = match parse(line) {
            Ok(Request::Check(CheckVerb::VerifyDelivery { path, choices })) => {
                (Target::Delivery { manifest: path }, choices.0)
            }
            Ok(Request::Check(CheckVerb::VerifyCandidate { choices })) => (Target::Candidate, choices),
            other => panic!("{other:?}"),
        };
        let options = crate::project::options::Options::default().with(choices);
        assert_eq!(
            crate::evidence::order::CheckOrder { target, recipe: Recipe::detected(), options }.to_string(),
            line
        );
    }
}

#[test]
fn a_call_carries_any_text_and_survives_being_stored() {
    let texts = ["", " ", "all", "\"a\" 'b' c", "\n a\n\n", "-- x:y", "a\n=======\nb\r\n", ">>>>>>> NEW\n"];
    for (old, new) in texts.into_iter().flat_map(|old| texts.map(|new| (old, new))) {
        let call = RawCall::new("code edit", json!({"path": "a b.py", "oldText": old, "newText": new}))
            .read()
            .unwrap();
        let stored: RawCall = serde_json::from_str(&json!(call.raw()).to_string()).unwrap();
        assert_eq!(
            [call.request, stored.read().unwrap().request],
            [edit(old, new, false), edit(old, new, false)]
        );
    }
    let searched =
        RawCall::new("code search", json!({"query": "path:a -- b", "path": "x y"})).read().unwrap();
    assert_eq!(searched.request, search("path:a -- b", Some("x y")));
}

#[test]
fn a_malformed_call_names_its_fault() {
    for (verb, fields, start) in [
        ("code cat", json!({}), "There is no verb `code cat`."),
        ("code read", json!({"file": "a"}), "There is no field `file`. It takes: path, lines."),
        ("code read", json!({"path": ["a"]}), "`path` must be a string."),
        ("code read", json!({"path": ""}), "The path is missing."),
        ("code read", json!({"path": "a", "lines": 0}), "`0` is not a range of lines"),
        ("code write", json!({"path": "VERSION", "content": 1.10}), "`content` must be a string."),
        ("comment list", json!({"open": "yes"}), "`open` must be true or false."),
        ("tell", json!({"resident": "bo", "text": " \n"}), "The text is missing."),
        ("code write", json!({"path": "a", "content": "x".repeat(9 << 20)}), "The command is over the limit"),
    ] {
        let said = RawCall::new(verb, fields).read().unwrap_err().to_string();
        assert!(said.starts_with(start), "{said}");
    }
}

#[test]
fn an_approver_is_shown_every_field_of_a_call() {
    for (verb, fields, line) in [
        (
            "code do",
            json!({"text": "mode:plan -- it", "budget": "5m"}),
            "code do budget:5m -- mode:plan -- it",
        ),
        (
            "code do",
            json!({"text": "it", "budget": "1s", "checks": ["make a"]}),
            "code do checks:[\"make a\"] budget:1s -- it",
        ),
        (
            "code edit",
            json!({"path": "a", "oldText": "x\ny", "newText": "", "all": true}),
            "code edit a \"x\\ny\" \"\" all",
        ),
        ("code write", json!({"path": "a\nb", "content": "c"}), "code write \"a\\nb\"\nc"),
        (
            "comment new",
            json!({"subject": "a:2", "fyi": true, "text": "--nth 2"}),
            "comment new a:2 --fyi -- --nth 2",
        ),
    ] {
        assert_eq!(RawCall::new(verb, fields).read().unwrap().line(), line);
    }
}

#[test]
fn every_kind_of_reply_has_a_name_of_its_own_and_an_objects_schema() {
    let schemas = Reply::schemas(&mut SchemaGenerator::default());
    let kinds: std::collections::BTreeSet<&str> = schemas.iter().map(|(kind, _)| *kind).collect();
    assert_eq!(kinds.len(), schemas.len());
    assert!(schemas.iter().all(|(_, schema)| schema["type"] == "object" || schema["$ref"].is_string()));
    let unknown = Verb::all().flat_map(|verb| verb.replies).filter(|kind| !kinds.contains(*kind));
    assert_eq!(unknown.collect::<Vec<_>>(), [&""; 0]);
}
