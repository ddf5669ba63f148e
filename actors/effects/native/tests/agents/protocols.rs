//! Turns of a protocol that the pinned programs do not take by themselves.

use std::fs;

use marina_engine::agents::native::{AgentInput, Runtime, Signal, TurnEnd};
use serde_json::{Value, json};

use crate::bad_programs::READY;
use crate::rig::Rig;

pub(crate) const CODEX_READY: &str = r#"read -r _; say '{"id":"initialize","result":{}}'
read -r _; read -r _; say '{"id":"thread/start","result":{"thread":{"id":"t"}}}'
read -r _
"#;
const RECORDED: &str = "11111111-1111-4111-8111-111111111111";

#[tokio::test]
async fn claude_runs_no_tool_in_a_conversation_that_is_not_the_recorded_one() {
    let script = r#"say '{"type":"control_response","response":{"request_id":"usage","error":"Unknown."}}'
read -r _
say '{"type":"control_request","request_id":"a","request":{"subtype":"can_use_tool","tool_name":"Bash"}}'
head -n 1 >replies
say '{"type":"control_request","request_id":"b","request":{"subtype":"hook_callback"}}'
head -n 1 >>replies
trap '' TERM
say '{"type":"system","subtype":"init","session_id":"another"}'
head -n 1 >>replies"#;
    let mut rig = Rig::fake(Runtime::Claude, &format!("{READY}{script}"));
    rig.launch.resume = Some(RECORDED.into());
    let folder = rig
        .root
        .join("config/projects")
        .join(rig.launch.directory.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{RECORDED}.jsonl")), json!({"cwd": rig.launch.directory}).to_string())
        .unwrap();
    assert!(marina_native::start(&rig.launch, &rig.settings).is_err());
    rig.settings.environment.push(("CLAUDE_CONFIG_DIR".into(), rig.root.join("config").into()));

    let mut running = rig.start().prompt("Go on.");
    let reason = "Claude did not resume the recorded session";
    assert_eq!(running.turn_end().await, TurnEnd::Failed(reason.into()));
    assert_eq!((running.exit().await, running.opened()), (Some(reason.into()), vec![]));
    let replies: Vec<Value> = rig.read("replies").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(replies[0]["response"]["response"]["behavior"], "deny");
    assert_eq!(replies[1]["response"]["response"]["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(replies[2]["request"]["subtype"], "interrupt");
}

#[tokio::test]
async fn another_conversation_never_takes_the_recorded_ones_place() {
    let codex = r#"say '{"id":"thread/resume","result":{"thread":{"id":"other"}}}'"#;
    let pi = r#"say '{"type":"extension_ui_request","method":"setStatus","statusKey":"marina:gate","statusText":"."}' \
        '{"type":"response","command":"get_state","success":true,"data":{"sessionId":"other"}}'"#;
    let acp = r#"say '{"id":"session/load","result":{"sessionId":"other"}}'"#;
    for (runtime, script) in [(Runtime::Codex, codex), (Runtime::Pi, pi), (Runtime::Opencode, acp)] {
        let expected = format!("`{runtime}` opened the conversation other in place of mine.");
        let mut rig = Rig::fake(runtime, &format!("{script}; sleep 600"));
        rig.launch.resume = Some("mine".into());
        let mut running = rig.start();
        running.exit().await;
        assert_eq!(running.seen, [Signal::Exited(Some(expected))]);
    }
}

#[tokio::test]
async fn pi_is_not_used_without_its_gate() {
    let state = r#"{"type":"response","command":"get_state","success":true,"data":{"sessionId":"s"}}"#;
    let rig = Rig::fake(Runtime::Pi, &format!("say '{state}'; sleep 600"));
    assert_eq!(
        rig.start().exit().await.unwrap(),
        "`pi` did not load the extension that makes it ask before edits."
    );
}

#[tokio::test]
async fn an_adapter_is_made_to_ask_and_its_stop_at_a_denial_is_no_interrupt() {
    let script = r#"read -r _; say '{"id":"initialize","result":{"protocolVersion":1}}'
read -r _; say '{"id":"session/new","result":{"sessionId":"s","modes":{"availableModes":[{"id":"agent"},{"id":"read-only"}]}}}'
head -n 1 >heard; say '{"id":"session/set_mode","result":{}}'
read -r _; say '{"id":0,"method":"session/request_permission","params":{"toolCall":{"title":"Patch"},"options":[{"optionId":"never","kind":"reject_always"},{"optionId":"no","kind":"reject_once"}]}}'
head -n 1 >>heard; say '{"id":"session/prompt","result":{"stopReason":"cancelled"}}'
sleep 600"#;
    let rig = Rig::fake("acp:acp".parse().unwrap(), script);
    let mut running = rig.start().prompt("Edit.");
    let (id, _) = running.asks().await;
    running.order(AgentInput::Answer { id, decision: Err("No.".into()) });
    assert_eq!(running.turn_end().await, TurnEnd::Finished);
    let heard: Vec<Value> = rig.read("heard").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(heard[0]["params"], json!({"sessionId": "s", "modeId": "read-only"}));
    assert_eq!(heard[1]["result"], json!({"outcome": {"outcome": "selected", "optionId": "no"}}));
    running.dismiss().await;
}
