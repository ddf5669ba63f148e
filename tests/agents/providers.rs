//! A task meets a provider's habits: outages, useless answers, effort, named servers and their cost.

use marina_scripted_model::{KEY, ScriptedModel, Step};
use serde_json::json;

use crate::cli::configuration::configure;
use crate::support::project::*;
use crate::support::wire::Daemon;

fn cut_off(text: &str) -> Step {
    Step::events(&[json!({"choices": [{"delta": {"content": text}, "finish_reason": "length"}]})])
}

#[test]
fn neither_a_call_in_text_nor_cut_prose_is_a_summary() {
    let mut project = Project::committed(&[]);
    let as_text = Step::text("<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>");
    let model = project.script(vec![as_text.clone(), cut_off("It is"), Step::text("Whole.")]);
    assert_eq!(project.task(&["--ask"])["summary"], "Whole.");
    ["wrote a tool call as text", "cut off at the output limit"]
        .into_iter()
        .for_each(|told| assert_has(&model.heard(), told));
    let _model = project.script(vec![as_text]);
    assert_has(project.task(&[])["reason"].as_str().unwrap(), "Turn on tool calling in its server");
}

#[test]
fn an_attended_task_waits_for_as_long_as_it_is_told_to_and_can_be_stopped() {
    let mut project = Project::committed(&[]);
    let _model = project
        .script(vec![Step::status(429, json!({"error": {"message": "Back at noon"}})).retry_after(86_400)]);
    let daemon = Daemon::folder(&project, &[]);
    let mut owner = daemon.owner();
    owner.ok("code do Wait");
    wait_until("the wait is shown", || owner.ok("code status").contains("Back at noon"));
    owner.ok("code stop");
    wait_until("it has ended", || owner.details("code status")["attempt"]["status"] == "cancelled");
}

#[test]
fn effort_comes_from_the_flag_then_the_session_then_the_setting() {
    let mut project = Project::committed(&[]);
    let model = project.script(vec![Step::text("Done.")]);
    project.ok("code do One");
    project.set("MARINA_EFFORT", "Low");
    project.ok("code do Two");
    project.ok("code effort xhigh");
    project.ok("code do Three");
    project.marina(&["--effort", "medium", "-c", "code do Four"]);
    project.ok("code effort default");
    project.ok("code do Five");
    let efforts: Vec<_> =
        model.requests().iter().map(|request| request["reasoning_effort"].clone()).collect();
    assert_eq!(json!(efforts), json!([null, "low", "xhigh", "medium", "low"]));
    assert_has(&project.not_ok("code effort hard"), "one of: none, minimal, low");
}

#[test]
fn named_servers_stand_side_by_side_and_their_reasoning_is_shown() {
    let (project, model) = (Project::committed(&[]), ScriptedModel::start(vec![Step::text("Done.")]));
    let url = model.url();
    configure(
        &project,
        format!(
            "default_model = 'Work/big'\n[providers.work]\nformat = 'anthropic'\nbase_url = '{url}/v1'\napi_key_command = 'echo {KEY}'\n\
         headers = {{ x-team = 'ours' }}\n[providers.box]\npreset = 'llamacpp'\nbase_url = '{url}/llamacpp'\n\
         [models.'work/big']\nmax_output = 999\n"
        ),
    );
    assert_has(&project.ok("code model"), "box/scripted  16k window");
    assert_has(&project.marina(&["-c", "code do Greet"]).stderr, "┆ Let me think.");
    assert_eq!(
        (&model.requests()[0]["max_tokens"], model.heads()[0].contains("x-team: ours")),
        (&json!(999), true)
    );
    for (table, cause) in [
        ("api_key = 'k'", "needs a `base_url` or a `preset`"),
        ("base_uri = 'h'", "Did you mean `base_url`?"),
        ("ca_file = '/dev/null'", "ca_file"),
    ] {
        configure(&project, format!("[providers.work]\n{table}\n"));
        assert_has(&project.not_ok("code model"), cause);
    }
}

#[test]
fn the_daily_cap_counts_every_folder_and_refuses_a_hosted_model_without_a_price() {
    let (mut first, mut second) = (Project::committed(&[]), Project::committed(&[]));
    let home = first.home().join(".marina").display().to_string();
    let asked = [&mut first, &mut second].map(|project| {
        project.set("MARINA_HOME", &home);
        project.set("MARINA_MODELS", "'openai/scripted' = { input = 100, output = 1000 }");
        project.set("MARINA_DAILY_SPEND_CAP_USD", "0.1");
        let model = project.script(vec![Step::text("Done.")]);
        project.task(&["--fresh"]);
        model.requests().len()
    });
    assert_eq!(
        (asked, second.reply("code cost")["data"]["allFoldersTodayUsd"].take()),
        ([1, 0], json!(0.15))
    );
    second.set("OPENAI_BASE_URL", "https://models.invalid/v1");
    second.ok("code model openai/unpriced");
    assert_has(
        &second.not_ok("code do Spend"),
        "MARINA_DAILY_SPEND_CAP_USD sets a cap, but openai/unpriced has no known price",
    );
}

#[test]
fn an_answer_that_fails_halfway_counts_toward_the_cap() {
    let mut project = Project::committed(&[]);
    project.set("MARINA_MODELS", "'openai/scripted' = { input = 100, output = 100 }");
    project.set("MARINA_DAILY_SPEND_CAP_USD", "0.15");
    let half = json!({"choices": [{"delta": {"content": "Half"}}], "usage": {"prompt_tokens": 1000}});
    let model = project.script(vec![Step::events(&[half, json!({"error": {"message": "upstream failed"}})])]);
    assert_eq!((project.task(&[])["cost"]["usd"].take(), model.requests().len()), (json!(0.2), 2));
}

#[test]
fn a_key_from_a_command_is_masked_in_what_the_coder_reads() {
    let key = "printed-by-a-command-0123456789";
    let project = Project::committed(&[("notes.txt", &format!("the key is {key}\n"))]);
    let model = ScriptedModel::start(vec![
        Step::call(json!({"action": "read", "path": "notes.txt"})),
        Step::text("Done."),
    ]);
    let table = format!("base_url = '{}/v1'\napi_key_command = 'echo {key}'", model.url());
    configure(&project, format!("default_model = 'work/big'\n[providers.work]\n{table}\n"));
    project.ok("code do Read the notes");
    assert_has(&model.heard(), "the key is ****");
}
