//! Every field of the verbs' JSON. Programs rely on these, so a field may be added but never changed or removed.

use serde_json::{Value, json};

use crate::support::project::*;
use crate::support::wire::{Daemon, Wire};

const CHECK: &str = "[[check]]\ncommand = \"sh check.sh\"\n";
const AUTOMATION: &str = "[[automation]]\nname = \"tidy\"\nsteps = [\"code status\", { ask = \"Go on?\" }]\n";
const MANIFEST: &str = r#"{"files": ["a.txt", "check.sh"], "checks": ["git status"],
    "requirements": [{"text": "It is good", "notCheckable": "A matter of taste"}]}"#;

/// The owner's commands, but for those after `bo:`. `{request}` is the latest held command's id.
const SCRIPT: &str = "code start Work; code; code exit; code list; code resume last; code doctor; code onboard
code help read; code files; code read a.txt; code search bad; code checkpoint first
code write b.txt⏎one; code edit b.txt one two; code diff; code patch Third⏎--- a/b.txt⏎+++ b/b.txt⏎@@ -1 +1 @@⏎-two⏎+three
code patches; code reject; code revert first; code show last; code verify; code run git status; code show last lines:1-1
code recipe save quick git status; code recipe; code recipe delete quick; code baseline; code task Later; code task
code do verification:candidate -- Mend it; code status; code review; code review diff; code show last verification
code review approve; code verify candidate; code verify delivery manifest:d.json; code undo; code cost
code model; code compact; code history; code artifacts; code plan A plan; code summary So far; code thread; code mcp
code workspace runner; code workspace list; code workspace discover; code profile; code roles; code driver; code writer
code handoff Notes; code wait; code exec-mode; code skill add tidy Keep it tidy; code skill list; code skill delete tidy
code agents; look; who; help tell; say Hello; tell bo Hello; bo: tell inbox; channel create all; channel send all Hello
channel history all; channel list; task create A task | More; bo: task claim 3; task info 3; task list; resident admit bo
bo: code write c.txt⏎held; code approvals; code approval show {request}; code deny {request} No; crew create pair bo -- A goal
crew list; crew dispatch pair Go; agent spawn helper; agent list; note A fact; recall fact; forget 1; pool create shared
standing bo; resident list; resident invite cy; auto add auto.toml; auto run tidy; auto list; auto runs tidy; auto cancel tidy
auto remove tidy; comment new a.txt:1 -- Why?; comment show 1; comment list; dashboard; dashboard save mine x; desk list; desk
canvas create wall; canvas publish wall; canvas open wall 1; stream list; stream show coder1; journal timeline type:TaskPosted
journal chain; code sandbox status; code project list; code skills; code hooks; code context; code completions; code own true
code check; code rewind; code clear; code done Finished";

#[test]
fn each_verbs_json_keeps_its_fields() {
    let mut project = Project::committed(&[
        ("a.txt", "bad\n"),
        ("check.sh", "grep -q good a.txt\n"),
        ("marina.toml", CHECK),
        ("auto.toml", AUTOMATION),
        ("d.json", MANIFEST),
    ]);
    let assume = marina_scripted_model::Step::call(json!({"action": "assume", "text": "Good is better"}));
    let _model = project.script(vec![edit("a.txt", "bad", "good"), assume, summary()]);
    let daemon = Daemon::folder(&project, &[]);
    let (mut owner, mut guest) = (daemon.owner(), daemon.login("bo"));
    let (mut pinned, mut request) = (String::new(), String::new());
    for step in SCRIPT.split(['\n', ';']).map(str::trim) {
        let (wire, line) = step.strip_prefix("bo: ").map_or((&mut owner, step), |line| (&mut guest, line));
        for (is_ok, data) in answers(wire, &line.replace('⏎', "\n").replace("{request}", &request)) {
            request = data["request"]["id"].as_str().map_or(request, str::to_owned);
            pinned += &format!("{step}: {}\n", if is_ok { "ok" } else { "not ok" });
            pinned.extend(leaves(&data, "").iter().map(|leaf| format!("    {leaf}\n")));
        }
    }
    insta::assert_snapshot!("json", pinned);
}

/// The reply to `line`, and then the result of any work that it starts.
fn answers(wire: &mut Wire, line: &str) -> Vec<(bool, Value)> {
    let reply = wire.command(&format!("/{line}"));
    let id = format!("wait {}", wire.seen.len());
    wire.send(json!({"type": "wait", "request_id": id}));
    let said = [reply, wire.finish(&id)].into_iter().filter(|answer| !answer.output.is_null());
    said.map(|answer| (answer.ok, answer.output["data"]["details"].clone())).collect()
}

/// The path and the type of each field, once. A lone word is kept, since it may be a state that a program compares.
fn leaves(value: &Value, path: &str) -> std::collections::BTreeSet<String> {
    let is_word = |text: &str| {
        text.len() < 24 && text.bytes().all(|byte| byte.is_ascii_lowercase()) || text == "not_run"
    };
    let kind = match value {
        Value::Object(fields) if !fields.is_empty() => {
            return fields.iter().flat_map(|(name, own)| leaves(own, &format!("{path}.{name}"))).collect();
        }
        Value::Array(items) if !items.is_empty() => {
            return items.iter().flat_map(|own| leaves(own, &format!("{path}[]"))).collect();
        }
        Value::String(text) if !is_word(text) => "string".to_owned(),
        Value::Number(_) => "number".to_owned(),
        other => other.to_string(),
    };
    [format!("{path} {kind}")].into()
}
