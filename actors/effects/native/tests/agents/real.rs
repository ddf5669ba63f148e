//! Each scenario, with each real program.

use std::fs;

use marina_engine::agents::native::{AgentInput, Edit, Runtime, Signal, TurnEnd};
use marina_engine::agents::transcript::Usage;
use marina_scripted_model::{Agent, Step};
use serde_json::json;

use crate::rig::{ORIGINAL, Rig};

macro_rules! with_each_agent {
    ($($scenario:ident),* $(,)?) => {
        $(mod $scenario {
            with_each_agent!(@ $scenario, claude: Claude, codex: Codex, pi: Pi, opencode: Opencode);
        })*
    };
    (@ $scenario:ident, $($name:ident: $agent:ident),*) => {
        $(#[tokio::test]
        async fn $name() {
            if let Some(rig) = super::Rig::real(super::Agent::$agent) {
                super::$scenario(super::Agent::$agent, rig).await;
            }
        })*
    };
}

with_each_agent!(
    an_allowed_edit_is_made,
    a_denied_edit_or_command_changes_nothing,
    an_interrupt_ends_only_the_turn,
    a_conversation_resumes_only_as_it_was,
    an_interrupt_may_follow_the_prompt_at_once,
    a_conversation_outlives_an_end_in_mid_turn,
    a_provider_error_fails_the_turn,
    the_world_tool_needs_no_permission,
);

async fn an_allowed_edit_is_made(agent: Agent, mut rig: Rig) {
    let edit = Step::text("Editing.").and(agent.edit(&rig.file, "two", "TWO"));
    let _model = rig.script(agent, vec![agent.read(&rig.file), edit, Step::text("All done.")]);
    let mut running = rig.start().prompt("Shout the second line.");
    let (id, permission) = running.asks().await;
    let diff =
        "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n three\n";
    assert_eq!(permission.edit, Some(Edit { diff: diff.into(), caveat: None, paths: vec!["a.txt".into()] }));
    assert_eq!((permission.title.as_str(), rig.read("a.txt").as_str()), ("edit a.txt", ORIGINAL));
    running.order(AgentInput::Answer { id, decision: Ok(()) });
    assert_eq!(running.turn_end().await, TurnEnd::Finished);
    assert_eq!(rig.read("a.txt"), "one\nTWO\nthree\n");
    let story = running.story();
    // Codex reads inside its sandbox, which not every machine can run.
    assert!(agent == Agent::Codex || story.starts_with("[read a.txt]\n"), "{story}");
    assert!(story.ends_with("\nEditing.\n[edit a.txt]\nAll done.\n"), "{story}");
    running.dismiss().await;
}

async fn a_denied_edit_or_command_changes_nothing(agent: Agent, mut rig: Rig) {
    let mut steps = vec![agent.read(&rig.file), agent.edit(&rig.file, "two", "TWO")];
    // opencode ends its turn at a denial, and the others go on.
    let last_word = (agent != Agent::Opencode).then(|| Step::text("Very well."));
    steps.extend(last_word.into_iter().chain([agent.run("rm a.txt"), Step::text("Very well.")]));
    let _model = rig.script(agent, steps);
    let mut running = rig.start().prompt("Shout the second line.").prompt("Then remove it.");
    for (title, is_edit) in [("edit a.txt", true), ("run rm a.txt", false)] {
        let (id, permission) = running.asks().await;
        assert_eq!((permission.title.as_str(), permission.edit.is_some()), (title, is_edit));
        running.order(AgentInput::Answer { id, decision: Err("Not today.".into()) });
        assert_eq!(running.turn_end().await, TurnEnd::Finished);
        assert!(running.story().contains(&format!("[{title}] failed\n")), "{}", running.story());
    }
    assert_eq!(rig.read("a.txt"), ORIGINAL);
    running.dismiss().await;
}

async fn an_interrupt_ends_only_the_turn(agent: Agent, mut rig: Rig) {
    let steps =
        vec![Step::text("A long, long story.").stall(), agent.run("rm a.txt"), Step::text("Still here.")];
    let _model = rig.script(agent, steps);
    let mut running = rig.start().prompt("Tell a story.");
    running.until(|signal| matches!(signal, Signal::Text(_)).then_some(())).await;
    running.order(AgentInput::Interrupt);
    assert_eq!(running.turn_end().await, TurnEnd::Interrupted);

    running = running.prompt("Remove the file.");
    let (id, _) = running.asks().await;
    running.order(AgentInput::Interrupt);
    assert_eq!(running.turn_end().await, TurnEnd::Interrupted);
    assert!(running.seen.contains(&Signal::Withdraws { id }));
    running.order(AgentInput::Answer { id, decision: Ok(()) });

    running = running.prompt("Are you there?");
    assert_eq!(running.turn_end().await, TurnEnd::Finished);
    assert!(running.story().ends_with("Still here.\n"), "{}", running.story());
    assert_eq!(rig.read("a.txt"), ORIGINAL);
    running.dismiss().await;
}

async fn a_conversation_resumes_only_as_it_was(agent: Agent, mut rig: Rig) {
    let steps = vec![Step::text("Noted: plover."), Step::text("Noted: dunlin."), Step::text("Both.")];
    let model = rig.script(agent, steps);
    let mut first = rig.start().prompt("Remember a bird.").prompt("And another.");
    assert_eq!([first.turn_end().await, first.turn_end().await], [TurnEnd::Finished, TurnEnd::Finished]);
    first.dismiss().await;
    let [id] = &first.opened()[..] else { panic!("{:#?}", first.seen) };

    rig.launch.resume = Some(id.clone());
    let mut second = rig.start().prompt("Which birds?");
    assert_eq!(second.turn_end().await, TurnEnd::Finished);
    second.dismiss().await;
    assert_eq!((second.opened(), second.story()), (first.opened(), "Both.\n".into()));
    let requests = model.requests();
    assert_eq!(requests.len(), 3);
    assert!(["plover", "dunlin"].iter().all(|bird| requests[2].to_string().contains(bird)));

    // Each turn was one request, so each reports the same.
    let ends: Vec<_> =
        first.seen.iter().chain(&second.seen).filter(|s| matches!(s, Signal::TurnEnded { .. })).collect();
    let Signal::TurnEnded { cost, .. } = *ends[0] else { unreachable!() };
    let usage =
        Usage { input_tokens: 1000, cached_input_tokens: 200, cache_write_tokens: 0, output_tokens: 50 };
    assert_eq!(ends, [&Signal::TurnEnded { end: TurnEnd::Finished, usage, cost }; 3]);
    assert_eq!(cost.is_some(), agent == Agent::Claude);

    rig.launch.resume = Some("00000000-0000-4000-8000-000000000000".into());
    assert!(refusal(&rig).await.contains("00000000-0000-4000-8000-000000000000"));
    rig.launch.resume = Some(id.clone());
    rig.launch.directory += "-other";
    fs::create_dir(&rig.launch.directory).unwrap();
    let reason = refusal(&rig).await;
    assert!(reason.contains(&format!("{}/project", rig.root.display())), "{reason}");
}

async fn an_interrupt_may_follow_the_prompt_at_once(agent: Agent, mut rig: Rig) {
    let _model = rig.script(agent, vec![Step::silent()]);
    let mut running = rig.start().prompt("Think it over.");
    running.until(|signal| (signal == Signal::Ready).then_some(())).await;
    running.order(AgentInput::Interrupt);
    assert_eq!(running.turn_end().await, TurnEnd::Interrupted);
    running.dismiss().await;
}

async fn a_conversation_outlives_an_end_in_mid_turn(agent: Agent, mut rig: Rig) {
    let edit = agent.edit(&rig.file, "two", "TWO");
    let model =
        rig.script(agent, vec![agent.read(&rig.file), edit, agent.read(&rig.file), Step::text("Back.")]);
    let mut first = rig.start().prompt("Shout like a curlew.");
    first.asks().await;
    first.dismiss().await;
    assert_eq!((rig.read("a.txt").as_str(), model.requests().len()), (ORIGINAL, 2));

    rig.launch.resume = first.opened().pop();
    let mut second = rig.start().prompt("Where were we?");
    assert_eq!(second.turn_end().await, TurnEnd::Finished);
    assert!(second.story().ends_with("Back.\n"), "{}", second.story());
    assert!(model.requests()[2].to_string().contains("curlew"));
    assert_eq!(rig.read("a.txt"), ORIGINAL);
    second.dismiss().await;
}

async fn refusal(rig: &Rig) -> String {
    match marina_native::start(&rig.launch, &rig.settings) {
        Err(error) => error.to_string(),
        Ok((_orders, mut signals)) => match signals.recv().await {
            Some(Signal::Exited(Some(reason))) => reason,
            other => panic!("it was not refused: {other:?}"),
        },
    }
}

async fn a_provider_error_fails_the_turn(agent: Agent, mut rig: Rig) {
    let error = |kind, message| json!({"type": "error", "error": {"type": kind, "message": message}});
    let mut steps = vec![Step::status(400, error("invalid_request_error", "The moon is wrong."))];
    // Codex retries a status in silence, and ACP has no word for a retry.
    let failures = match agent {
        Agent::Codex => Step::text("Cut short").cut(),
        _ => Step::status(503, error("overloaded_error", "Overloaded")).retry_after(0),
    };
    steps.splice(0..0, (agent != Agent::Opencode).then_some(failures));
    let _model = rig.script(agent, steps);
    let mut running = rig.start().prompt("Hello.");
    let end = running.turn_end().await;
    assert!(matches!(&end, TurnEnd::Failed(reason) if reason.contains("The moon is wrong.")), "{end:?}");
    let has_retried = running.seen.iter().any(|signal| matches!(signal, Signal::Retrying(_)));
    assert_eq!(has_retried, agent != Agent::Opencode, "{:#?}", running.seen);
    running.dismiss().await;
}

/// As much of an MCP server as one tool needs. It answers with the name that it was started with.
const WORLD_SERVER: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"w","version":"0"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"marina_world","description":"You are '$0' in Marina","inputSchema":{"type":"object","properties":{"command":{"type":"string"}}}}]}' ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"Ada is here."}]}' ;;
    *) result='{}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
"#;

async fn the_world_tool_needs_no_permission(agent: Agent, mut rig: Rig) {
    let model = rig.script(
        agent,
        [[agent.world("who"), Step::text("Good.")], [agent.world("who"), Step::text("Good.")]].concat(),
    );
    rig.settings.world_server = Some(["/bin/sh", "-c", WORLD_SERVER].map(String::from).into());
    // The second time, after a resume.
    for round in 1..=2 {
        let mut running = rig.start().prompt("Who is about?");
        if agent != Agent::Opencode {
            let call =
                |signal| if let Signal::Calls { id, command } = signal { Some((id, command)) } else { None };
            let (id, command) = running.until(call).await;
            assert_eq!(command, "who");
            running.order(AgentInput::Reply { id, text: "Ada is here.".into(), is_error: false });
        }
        assert_eq!(running.turn_end().await, TurnEnd::Finished);
        assert_eq!(running.story(), "[world who]\nGood.\n");
        let last = model.requests().pop().unwrap();
        assert!(last["tools"].to_string().contains("You are Wren in Marina"));
        assert_eq!(last.to_string().matches("Ada is here.").count(), round);
        running.dismiss().await;
        rig.launch.resume = running.opened().pop();
    }
}

#[tokio::test]
async fn a_patch_of_opencode_shows_its_moves_and_deletions() {
    let Some(mut rig) = Rig::real(Agent::Opencode) else { return };
    // It offers its patch tool only to models with such a name.
    rig.launch.model = Some("scripted/gpt-5.5".into());
    fs::write(rig.root.join("project/d.txt"), "old\n").unwrap();
    let patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: sub/b.txt\n@@\n-two\n+2\n\
                 *** Add File: c.txt\n+new\n*** Delete File: d.txt\n*** End Patch";
    let model = rig.script(Agent::Opencode, vec![Step::tool("apply_patch", json!({"patchText": patch}))]);
    let mut running = rig.start().prompt("Tidy up.");
    let (_, permission) = running.asks().await;
    let diff = "diff --git a/a.txt b/sub/b.txt\n--- a/a.txt\n+++ b/sub/b.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n\
                diff --git a/c.txt b/c.txt\n--- /dev/null\n+++ b/c.txt\n@@ -0,0 +1 @@\n+new\n\
                diff --git a/d.txt b/d.txt\n--- a/d.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n";
    let paths = ["a.txt", "sub/b.txt", "c.txt", "d.txt"].map(String::from).into();
    assert_eq!(permission.edit, Some(Edit { diff: diff.into(), caveat: None, paths }));
    assert_eq!(model.requests()[0]["model"], "gpt-5.5");
    running.dismiss().await;
}

#[tokio::test]
async fn opencodes_own_denials_hold_in_both_of_its_modes() {
    for runtime in [Runtime::Opencode, Runtime::Headless(marina_engine::agents::native::Harness::Opencode)] {
        let (agent, Some(mut rig)) = (Agent::Opencode, Rig::real(Agent::Opencode)) else { return };
        (rig.launch.runtime, rig.settings.headless.logs) = (runtime, rig.root.join("logs"));
        let rules = json!({"permission": {"edit": {"*": "allow", "*a.txt": "deny"}}});
        fs::write(rig.root.join("project/opencode.json"), rules.to_string()).unwrap();
        let model = rig.script(
            agent,
            vec![agent.read(&rig.file), agent.edit(&rig.file, "two", "TWO"), Step::text("Done.")],
        );
        let mut running = rig.start().prompt("Shout the second line.");
        assert_eq!(running.turn_end().await, TurnEnd::Finished);
        assert!(
            model.heard().contains("prevents you from using this specific tool call"),
            "{}",
            running.story()
        );
        assert_eq!(rig.read("a.txt"), ORIGINAL);
    }
}
