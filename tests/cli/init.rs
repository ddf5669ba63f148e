//! `marina init`, against a scripted provider.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use marina_scripted_model::{KEY, ScriptedModel, Step};
use serde_json::json;

use crate::cli::configuration::{configure, file, url};
use crate::support::project::*;
use crate::support::tmux::Terminal;

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn stored(project: &Project) -> String {
    std::fs::read_to_string(file(project)).unwrap()
}

#[test]
fn a_checked_key_is_stored_privately_and_serves_the_next_task() {
    let project = Project::discount();
    let model = ScriptedModel::start(vec![Step::text("OK"), fix(), summary()]);
    let url = url(&model, "anthropic");
    let exited = project
        .piped(&["init", "--provider", "Anthropic", "--base-url", &url], &format!("\u{feff}{KEY}\r\n"));
    let said = format!("anthropic/claude-sonnet-5-5 answered. Saved in {}.\n", file(&project).display());
    assert_eq!((exited.code, &exited.stdout), (0, &said), "{exited:?}");
    assert!(!exited.stderr.contains(KEY));
    assert!(
        model.requests().len() == 1 && model.heard().len() < 500 && model.requests()[0]["tools"].is_array(),
        "{}",
        model.heard()
    );

    let expected = format!(
        "default_model = \"anthropic/claude-sonnet-5-5\"\n\n[anthropic]\napi_key = \"{KEY}\"\nbase_url = \"{url}\"\n"
    );
    assert_eq!(stored(&project), expected);
    assert_eq!((mode(&file(&project)), mode(&project.home().join(".marina"))), (0o600, 0o700));
    assert_eq!(project.task(&[])["exitCode"], 0);
}

#[test]
fn the_rest_of_the_file_is_kept_and_a_variable_that_wins_is_pointed_out() {
    let (mut project, model) = (Project::loose(&[]), ScriptedModel::start(vec![Step::text("OK")]));
    let text = |key: &str| {
        let url = url(&model, "groq");
        format!(
            "# Mine\r\ndefault_model = \"groq/mine\"\r\n\r\n[GROQ]\r\n# Work\r\nApi-Key  = \"{key}\" # rotate\r\nbase_url = '{url}'\r\n"
        )
    };
    configure(&project, text("old"));
    let target = project.home().join("dotfile.toml");
    std::fs::rename(file(&project), &target).unwrap();
    std::os::unix::fs::symlink(&target, file(&project)).unwrap();
    project.set("GROQ_API_KEY", "older");

    let exited = project.piped(&["init", "--provider", "groq"], KEY);
    assert_has(&exited.stdout, "GROQ_API_KEY is set, and wins over the file.");
    assert_eq!((exited.code, stored(&project), mode(&target)), (0, text(KEY), 0o600));
    assert!(file(&project).is_symlink());
}

#[test]
fn nothing_is_stored_unless_the_provider_answers() {
    let mut project = Project::loose(&[]);
    let model = project.script_as("groq", vec![Step::status(401, json!({"error": format!("Bad {KEY}")}))]);
    project.env.remove("GROQ_API_KEY");
    let groq = project.env.remove("GROQ_BASE_URL").unwrap();
    project.env.remove("MARINA_DEFAULT_MODEL");
    for (flags, input, expected) in [
        (
            &["--model", "groq/m", "--base-url", &groq][..],
            KEY,
            "check the key that you gave (HTTP 401: Bad [key]). Nothing was stored.",
        ),
        (&["--provider", "groq"], "\n", "needs a key, and none was given"),
        (&["--provider", "groq"], "my key", "That is not a key"),
        (&["--provider", "acme"], "", "Unknown model provider \"acme\""),
        (&["--provider", "ollama"], "", "give --model ollama/<id>"),
        (&["--provider", "groq", "--base-url", "nowhere"], "", "is not a base URL"),
        (&[], "", "needs --provider"),
    ] {
        let exited = project.piped(&[&["init"], flags].concat(), input);
        assert_has(&exited.stderr, expected);
        assert_eq!((exited.code, file(&project).exists()), (1, false));
    }
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn on_a_terminal_it_asks_and_does_not_show_the_key() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let (mut project, model) = (Project::loose(&[]), ScriptedModel::start(vec![Step::text("OK")]));
    project.set("OPENAI_BASE_URL", &url(&model, "openai"));
    let terminal = Terminal::run(&project, &["init"]);
    for (question, answer) in [
        ("Provider [1]:", "99"),
        ("Type a number", "2"),
        ("Server [OPENAI_BASE_URL]:", ""),
        ("Model [", "local"),
    ] {
        terminal.see(question);
        terminal.press(&[answer, "Enter"]);
    }
    terminal.see("OpenAI key (not shown):");
    wait_until("typing is hidden", || !terminal.echoes());
    terminal.press(&[KEY, "Enter"]);
    terminal.see("left with 0");
    terminal.see(" icanon");
    assert!(terminal.echoes() && !terminal.screen().contains(KEY));
    assert_eq!(
        stored(&project),
        format!(
            "default_model = \"openai/local\"\n\n[openai]\napi_key = \"{KEY}\"\nbase_url = \"{}\"\n",
            url(&model, "openai")
        )
    );
}
