//! MCP servers: the reference one over both transports, and one that misbehaves.

use std::process::{Child, Stdio};

use marina_scripted_model::{KEY, Step};
use serde_json::{Value, json};

use crate::cli::configuration::configure;
use crate::durability::crash::wait_for_the_end_of;
use crate::support::project::*;
use crate::support::wire::Daemon;
use crate::world::gates::{held, next_request, settled};

const REFERENCE: &str = "mcp-server-everything";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/mcp");
const TOKEN: &str = "made-up-token-of-an-mcp-server";

fn has_reference() -> bool {
    available(&["sh", "-c", &format!("command -v {REFERENCE}")])
}

/// Makes `unruly` the project's one server. `more` adds keys to its table.
fn add_unruly(project: &Project, more: &str) {
    let log = project.home().join("calls");
    std::fs::write(&log, "").unwrap();
    let args = json!([format!("{FIXTURES}/unruly.py"), log]);
    configure(project, format!("[mcp.unruly]\ncommand = 'python3'\nargs = {args}\n{more}"));
}

fn with_unruly(more: &str) -> Option<Project> {
    let project = Project::committed(&[("a.txt", "a\n")]);
    add_unruly(&project, more);
    available(&["python3", "--version"]).then_some(project)
}

/// The pid and the tool of each call that reached it.
fn calls(project: &Project) -> Vec<(String, String)> {
    let log = std::fs::read_to_string(project.home().join("calls")).unwrap();
    log.lines().filter_map(|line| line.split_once(' ')).map(|(pid, tool)| (pid.into(), tool.into())).collect()
}

fn tools_called(project: &Project) -> Vec<String> {
    calls(project).into_iter().map(|(_, tool)| tool).collect()
}

fn use_mcp(arguments: Value) -> Step {
    let function = json!({"name": "marina_mcp", "arguments": arguments.to_string()});
    let call = json!({"index": 0, "id": format!("call_{}", fastrand::u64(..)), "type": "function", "function": function});
    Step::events(&[
        json!({"choices": [{"index": 0, "delta": {"role": "assistant", "tool_calls": [call]}}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}),
        json!("[DONE]"),
    ])
}

fn call(tool: &str, text: &str) -> Step {
    use_mcp(json!({"action": "call", "server": "unruly", "tool": tool, "arguments": {"text": text}}))
}

fn lists_and_calls_the_reference_tools(project: &Project) {
    assert_eq!(project.reply("code mcp")["data"], json!({"servers": ["all"]}));
    assert_has(&project.ok("code mcp tools all"), "\nget-sum(a, b): ");
    assert_has(&project.ok("code mcp tools all echo"), r#""required":["message"]"#);
    assert_has(&project.not_ok("code mcp tools all ecko"), "MCP server all has no tool `ecko`.");
    let sum = project.reply(r#"code mcp call all get-sum {"a": 19, "b": 23}"#);
    assert_eq!(fields(&sum["data"], &["result", "isError"]), json!(["The sum of 19 and 23 is 42.", false]));
    assert_has(&project.ok("code show last mcp"), "Arguments: {\"a\":19,\"b\":23}\nThe sum");
    assert_has(&project.ok("code mcp call all get-tiny-image"), "[image/png left out]");
    assert_has(&project.not_ok(r#"code mcp call all get-sum {"a": "x"}"#), "Invalid arguments");
    assert_has(&project.ok("code history"), "calling get-sum on MCP server all");

    project.ok(&format!(r#"code mcp call all echo {{"message": "{TOKEN}"}}"#));
    let files = files_under(&project.home().join(".marina/projects"));
    let stored: Vec<u8> = files.iter().flat_map(|file| std::fs::read(file).unwrap()).collect();
    let stored = String::from_utf8_lossy(&stored);
    assert_eq!([stored.contains("Echo: ****"), stored.contains(TOKEN)], [true, false]);
}

#[test]
fn the_reference_server_works_over_stdio_with_its_own_secret_and_no_provider_key() {
    if !has_reference() {
        return;
    }
    let mut project = Project::loose(&[]);
    project.set("OPENAI_API_KEY", KEY);
    configure(
        &project,
        format!("[mcp.all]\ncommand = '{REFERENCE}'\nenv = {{ ITS_TOKEN = '{TOKEN}', TEAM = 'blue' }}"),
    );
    let env = project.reply("code mcp call all get-env")["data"]["result"].take();
    let env: Value = serde_json::from_str(env.as_str().unwrap()).unwrap();
    assert_eq!(
        fields(&env, &["ITS_TOKEN", "TEAM", "OPENAI_API_KEY"]),
        json!(["*".repeat(TOKEN.len()), "blue", null])
    );
    lists_and_calls_the_reference_tools(&project);
}

struct Ended(Child);

impl Drop for Ended {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

#[test]
fn the_reference_server_works_over_http_with_its_headers() {
    if !has_reference() {
        return;
    }
    let project = Project::loose(&[("port", "")]);
    let mut server = project.program(REFERENCE);
    server.arg("streamableHttp").stdout(Stdio::null()).stderr(Stdio::null()).envs([
        ("NODE_OPTIONS", format!("--require \"{FIXTURES}/loopback.cjs\"")),
        ("PORT_FILE", "port".to_owned()),
        ("WANTED_AUTHORIZATION", format!("Bearer {TOKEN}")),
    ]);
    let server = Ended(server.spawn().unwrap());
    wait_until("the server listens", || project.read("port").ends_with('\n'));
    let table = format!("[mcp.all]\nurl = 'http://127.0.0.1:{}/mcp'\n", project.read("port").trim());
    configure(&project, &table);
    assert_has(&project.not_ok("code mcp tools all"), "MCP server all wants credentials.");
    let table = format!("{table}headers.Authorization = 'Bearer {TOKEN}'");
    configure(&project, table.replace("/mcp'", "/moved-away'"));
    project.not_ok("code mcp tools all");
    configure(&project, table.replace("/mcp'", "/moved'"));
    lists_and_calls_the_reference_tools(&project);

    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let slow =
        owner.start(r#"code mcp call all trigger-long-running-operation {"duration": 600}"#, json!({}));
    wait_until("the call can be stopped", || owner.command("code stop").ok);
    assert!(!owner.finish(&slow).ok);
    owner.ok("code mcp call all get-tiny-image");
    project.write("expire", "");
    owner.ok("code mcp call all get-tiny-image");
    assert!(!project.has("expire"));
    drop(server);
    owner.not_ok("code mcp call all get-tiny-image");
    assert_has(&owner.not_ok("code mcp tools all"), "MCP server all cannot be reached: Connection refused");
}

#[test]
fn the_coder_has_the_tool_only_with_a_server_of_the_users_and_each_request_extends_the_last() {
    let Some(mut project) = with_unruly("") else { return };
    let model = project.script(vec![call("say", "forty-two"), call("say", "again"), Step::text("Done.")]);
    assert_eq!(project.marina(&["--allow-exec=auto", "-c", "code do Ask it"]).code, 0);
    let requests = model.requests();
    assert_eq!(requests[0]["tools"].as_array().unwrap().last().unwrap()["function"]["name"], "marina_mcp");
    for pair in requests.windows(2) {
        let [before, after] = [0, 1].map(|index| pair[index]["messages"].as_array().unwrap());
        assert!(after.starts_with(before) && pair[0]["tools"] == pair[1]["tools"]);
    }
    let result = requests[1]["messages"].as_array().unwrap().last().unwrap();
    assert_has(result["content"].as_str().unwrap(), "on MCP server unruly\nforty-two");
    let calls = calls(&project);
    assert_eq!((calls.len(), &calls[0].0), (2, &calls[1].0), "one process serves both calls");
    wait_for_the_end_of(&calls[0].0);

    let theirs = "[mcp.theirs]\ncommand = 'true'";
    let json = r#"{"mcpServers": {"theirs": {"command": "true"}}}"#;
    let mut plain =
        Project::committed(&[(".marina/config.toml", theirs), ("config.toml", theirs), (".mcp.json", json)]);
    let model = plain.script(vec![Step::text("Done.")]);
    plain.ok("code do Ask it");
    assert!(!model.requests()[0].to_string().to_lowercase().contains("mcp"));
    assert_has(&plain.not_ok("code mcp tools theirs"), "There is no MCP server `theirs`.");
}

#[test]
fn a_call_is_refused_with_nobody_to_ask_and_in_a_plan() {
    let Some(mut project) = with_unruly("") else { return };
    let model = project.script(vec![call("say", "x"), Step::text("Done.")]);
    project.task(&[]);
    assert_has(&model.heard(), "code.exec.unrestricted gate or an approval, and nobody is there");

    let list = use_mcp(json!({"action": "tools", "server": "unruly"}));
    let model = project.script(vec![call("say", "x"), list, Step::text("Done.")]);
    project.marina(&["--allow-exec=auto", "-c", "code do mode:plan -- Think"]);
    for verb in ["call", "tools"] {
        assert_has(&model.heard(), &format!("only plans, so `mcp {verb}` is refused"));
    }
    assert_eq!(calls(&project), []);
}

#[test]
fn the_coder_waits_for_approval_which_can_cover_one_tool_for_the_session() {
    let Some(mut project) = with_unruly("") else { return };
    let steps =
        vec![call("say", "1"), call("say", "2"), call("say", "3"), call("other", "4"), Step::text("Done.")];
    let model = project.script(steps);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.start("code do Ask it", json!({}));
    for (verb, more, calls_before, shown) in [
        ("approve", "", 0, r#"say {"text":"1"}"#),
        ("exec-approve", "session", 1, r#"say {"text":"2"}"#),
        ("deny", "not that", 3, r#"other {"text":"4"}"#),
    ] {
        let id = next_request(&mut owner);
        assert_eq!(calls(&project).len(), calls_before);
        let asked = owner.wait(|frame| frame["data"]["execApproval"]["token"] == id);
        assert_eq!(asked["data"]["execApproval"]["rendered"], format!("code mcp call unruly {shown}"));
        owner.ok(&format!("code {verb} {id} {more}"));
    }
    wait_until("the coder has heard", || model.heard().contains("denied (not that)"));
    assert_eq!(tools_called(&project), ["say"; 3]);
}

#[test]
fn a_person_without_the_gate_is_held_and_the_call_runs_once_approved() {
    let Some(project) = with_unruly("") else { return };
    let daemon = Daemon::shared(&project, &[]);
    let (mut owner, mut ada) = (daemon.owner(), daemon.login("Ada"));
    owner.ok("resident grant Ada code.exec");
    let id = held(&mut ada, r#"code mcp call unruly say {"text": "two  spaces"}"#);
    assert_eq!(calls(&project), []);
    owner.ok(&format!("code approve {id}"));
    assert_eq!(settled(&mut owner, &id), json!(["ran", true]));
    assert_has(&ada.ok("code show last mcp"), "two  spaces");
    assert_eq!(tools_called(&project), ["say"]);
}

#[test]
fn a_call_after_live_checks_has_them_run_again() {
    if !available(&["python3", "--version"]) {
        return;
    }
    for (steps, verifications) in [(vec![], 1), (vec![call("say", "x")], 2)] {
        let mut project = Project::discount();
        add_unruly(&project, "");
        let _model = project.script([vec![fix(), verify()], steps, vec![summary()]].concat());
        assert_eq!(project.task(&["--allow-exec=auto"])["status"], "verified");
        let listed = project.reply("code artifacts verification");
        assert_eq!(listed["data"]["artifacts"].as_array().unwrap().len(), verifications);
    }
}

#[test]
fn a_kill_ends_the_server_and_the_call_is_never_repeated() {
    let Some(project) = with_unruly("") else { return };
    let mut marina = Ended(project.start(&["-c", "code mcp call unruly hang"]));
    wait_until("the call has arrived", || !calls(&project).is_empty());
    marina.0.kill().unwrap();
    marina.0.wait().unwrap();
    wait_for_the_end_of(&calls(&project)[0].0);
    assert_has(&project.ok("code status"), "Outcome unknown: owner was calling hang on MCP server unruly");
    assert_eq!(tools_called(&project), ["hang"]);
}

#[test]
fn a_server_that_is_stopped_or_dies_is_started_again_for_the_next_call() {
    let Some(project) = with_unruly("") else { return };
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    let hung = owner.start("code mcp call unruly hang", json!({}));
    wait_until("the call has arrived", || !calls(&project).is_empty());
    owner.ok("code stop");
    assert_has(
        &format!("{:?}", owner.finish(&hung)),
        "was stopped before it answered. The call may have taken",
    );
    wait_for_the_end_of(&calls(&project)[0].0);
    assert_has(&owner.not_ok("code mcp call unruly die"), "It exited with code 3.\nout of cheese");
    let cwd = owner.details("code mcp call unruly say")["result"].take();
    assert_eq!(cwd, project.env["HOME"], "it starts outside the project");
    assert_eq!(tools_called(&project), ["hang", "die", "say"]);
}

#[test]
fn an_answer_is_bounded_in_time_and_size_and_stays_text() {
    let Some(project) = with_unruly("") else { return };
    let long = project.reply(r#"code mcp call unruly say {"text": "123456789\n", "times": 300000}"#);
    let (shown, kept) = (long["text"].as_str().unwrap(), long["data"]["result"].as_str().unwrap());
    assert_eq!((shown.len() >> 12, (kept.len() + 1000) >> 20), (6, 1), "{} {}", shown.len(), kept.len());
    assert_has(shown, "The rest: code show mcp_");
    let huge = project.not_ok(r#"code mcp call unruly say {"text": "1234567890", "times": 2000000}"#);
    assert_has(&huge, "16777216");

    let painted = project.marina(&["-c", r#"code mcp call unruly say {"text": "\u001b[2Jplain"}"#]);
    assert!(painted.stdout.contains("plain") && !painted.stdout.contains('\u{1b}'), "{painted:?}");

    add_unruly(&project, "timeout_ms = 50");
    assert_has(&project.not_ok("code mcp call unruly hang"), "did not answer within 0.05 s.");
}

#[test]
fn bad_settings_and_arguments_name_their_cause() {
    let project = Project::loose(&[]);
    for (table, fault) in [
        ("args = []", ":1: mcp.x needs a `command` or a `url`"),
        ("comand = 'x'", ":2: mcp.x.comand is not a setting. Did you mean `command`?"),
        ("command = './server'", ":2: mcp.x.command must be a program on PATH"),
        ("command = 'x'\nargs = 'a b'", ":3: mcp.x.args must be a list"),
        ("command = 'x'\nurl = 'http://localhost'", ":3: mcp.x.url does not go with `command`"),
        ("command = 'x'\ntimeout_ms = 0", ":3: mcp.x.timeout_ms must be a whole number"),
        ("url = 'ftp://localhost'", ":2: mcp.x.url must start with http"),
        ("url = 'http://localhost'\nheaders = { 'a b' = 'c' }", "cannot be the name of an HTTP header"),
    ] {
        configure(&project, format!("[mcp.x]\n{table}"));
        let exited = project.marina(&["-c", "code mcp"]);
        assert_eq!(exited.code, 1);
        assert_has(&exited.stderr, fault);
    }
    configure(&project, "[mcp.x]\ncommand = 'no-such-mcp-server'");
    assert_has(&project.not_ok("code mcp tools x"), "`no-such-mcp-server` was not found.");
    assert_has(&project.not_ok("code mcp call x tool [1]"), "arguments are not a JSON object");
    assert_has(&project.not_ok("code mcp call y tool"), "There is no MCP server `y`.");
}
