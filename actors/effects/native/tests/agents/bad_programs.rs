//! Programs that are missing, leave, hang or babble.

use std::time::Duration;

use marina_engine::agents::native::{AgentInput, Runtime, Signal, TurnEnd};

use crate::rig::Rig;

/// Claude's side of the handshake, and the reading of one prompt.
pub(crate) const READY: &str = r#"read -r _
say '{"type":"control_response","response":{"subtype":"success","request_id":"initialize"}}'
read -r _
"#;
const ALL: [Runtime; 4] = [Runtime::Claude, Runtime::Codex, Runtime::Pi, Runtime::Opencode];
const SHORT: Duration = Duration::from_secs(2);

#[tokio::test]
async fn a_missing_program_is_named_and_no_other_is_used() {
    let mut rig = Rig::fake(Runtime::Claude, "");
    for (runtime, message) in [
        ("codex", "`codex` is not on PATH. Install it with `npm install -g @openai/codex`."),
        ("acp:sh -c true", "`sh` is not on PATH. Install it, or give its whole path."),
        (
            "marina",
            "Marina's own coder is no separate program. Choose claude, codex, pi, opencode or \"acp:<command>\".",
        ),
    ] {
        rig.launch.runtime = runtime.parse().unwrap();
        assert_eq!(marina_native::start(&rig.launch, &rig.settings).unwrap_err().to_string(), message);
    }
}

#[tokio::test]
async fn an_early_exit_is_told_in_the_programs_own_words() {
    for runtime in ALL {
        let expected = format!("`{runtime}` exited with code 7.\n<html>\nPlease log in.");
        let rig = Rig::fake(runtime, "say '<html>'; say 'Please log in.' >&2; exit 7");
        assert_eq!(rig.start().prompt("Hello.").exit().await, Some(expected));
    }
}

#[tokio::test]
async fn it_sees_only_the_given_environment() {
    let rig = Rig::fake(Runtime::Opencode, r#"say "[$CARGO_MANIFEST_DIR] $OPENCODE_PERMISSION""#);
    let expected = "`opencode` exited with code 0.\n[] {\"?dit\":{\"*\":\"ask\"},\"?ash\":{\"*\":\"ask\"}}";
    assert_eq!(rig.start().exit().await.unwrap(), expected);
}

#[tokio::test]
async fn endless_garbage_is_no_sign_of_life() {
    let mut rig = Rig::fake(Runtime::Codex, "exec yes garbage");
    rig.settings.patience = SHORT;
    let reason = rig.start().exit().await.unwrap();
    assert!(reason.starts_with("`codex` did not get ready in time, and was ended.\ngarbage\n"), "{reason}");
    assert_eq!(reason.lines().count(), 13);
}

#[tokio::test]
async fn an_endless_line_is_cut_off() {
    let rig = Rig::fake(Runtime::Pi, "exec cat /dev/zero");
    assert_eq!(rig.start().exit().await.unwrap(), "`pi` printed a line of more than 32 MiB.");
}

#[tokio::test]
async fn silence_counts_only_while_no_answer_is_owed() {
    let ask = r#"{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash"}}"#;
    let mut rig =
        Rig::fake(Runtime::Claude, &format!("{READY}say '{ask}'; read -r _; say stuck >&2; sleep 600"));
    rig.settings.patience = SHORT;
    let mut running = rig.start().prompt("Hello.");
    let (id, _) = running.asks().await;
    assert!(tokio::time::timeout(SHORT + SHORT / 4, running.exit()).await.is_err());
    running.order(AgentInput::Answer { id, decision: Ok(()) });
    assert_eq!(running.exit().await.unwrap(), "`claude` was silent for too long, and was ended.\nstuck");
}

#[tokio::test]
async fn an_ignored_interrupt_ends_the_process() {
    let rig = Rig::fake(Runtime::Claude, &format!("{READY}sleep 600"));
    let mut running = rig.start().prompt("Hello.");
    running.until(|signal| (signal == Signal::Ready).then_some(())).await;
    running.order(AgentInput::Interrupt);
    assert_eq!(
        running.exit().await.unwrap(),
        "`claude` did not stop when it was interrupted, and was ended."
    );
}

#[tokio::test]
async fn an_interrupt_during_the_start_ends_the_waiting_turn() {
    let rig = Rig::fake(Runtime::Claude, "sleep 600");
    let mut running = rig.start().prompt("Hello.");
    running.order(AgentInput::Interrupt);
    assert_eq!(running.turn_end().await, TurnEnd::Interrupted);
    running.dismiss().await;
}

#[tokio::test]
async fn what_is_unknown_is_skipped_or_refused() {
    let script = r#"say 'a stray line' '[1]' '{"type":"novelty"}' '{"type":"assistant","message":7}'
say '{"type":"control_request","request_id":"r","request":{"subtype":"novelty"}}'
head -n 1 >reply
say '{"type":"result","is_error":false}'; sleep 600"#;
    let rig = Rig::fake(Runtime::Claude, &format!("{READY}{script}"));
    let mut running = rig.start().prompt("Hello.");
    assert_eq!(running.turn_end().await, TurnEnd::Finished);
    assert!(rig.read("reply").contains("Marina does not support novelty."));
    running.dismiss().await;
}

#[tokio::test]
async fn dropping_the_sender_ends_the_whole_group() {
    let rig = Rig::fake(Runtime::Claude, &format!("trap '' TERM; sleep 600 & say $! >child\n{READY}wait"));
    let mut running = rig.start().prompt("Hello.");
    running.until(|signal| (signal == Signal::Ready).then_some(())).await;
    running.dismiss().await;
    let ps = marina_process::Command::new("ps").args(["-o", "stat=", "-p", rig.read("child").trim()]);
    let state = ps.run(|_| {}).unwrap().output;
    assert!(state.is_empty() || state.starts_with('Z'), "{state}");
}
