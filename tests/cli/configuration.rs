//! `MARINA_HOME/config.toml`, as the binary reads it.

use std::path::PathBuf;

use marina_scripted_model::{KEY, ScriptedModel, Step};
use serde_json::json;

use crate::support::project::*;

pub(crate) fn file(project: &Project) -> PathBuf {
    project.home().join(".marina/config.toml")
}

pub(crate) fn configure(project: &Project, text: impl AsRef<[u8]>) {
    std::fs::create_dir_all(project.home().join(".marina")).unwrap();
    std::fs::write(file(project), text).unwrap();
}

pub(crate) fn url(model: &ScriptedModel, provider: &str) -> String {
    model.env(provider).into_iter().find(|(name, _)| name.ends_with("_BASE_URL")).unwrap().1
}

/// Settings that make `openai/local` the default model, on this server.
fn served_by(model: &ScriptedModel) -> String {
    format!(
        "default_model = 'openai/local'\n[openai]\napi_key = '{KEY}'\nbase_url = '{}'\n",
        url(model, "openai")
    )
}

fn complaint(project: &Project) -> String {
    let exited = project.marina(&["-c", "code model"]);
    assert_eq!((exited.code, &*exited.stdout), (1, ""), "{exited:?}");
    exited.stderr.replace(file(project).to_str().unwrap(), "FILE")
}

#[test]
fn a_flag_wins_over_the_environment_and_that_over_the_file() {
    let mut project = Project::loose(&[]);
    configure(&project, "default_model = 'ollama/file'\ndaily_spend_cap_usd = 2.5\n");
    project.set("MARINA_DEFAULT_MODEL", " ");
    assert_has(&project.ok("code model"), "next task: ollama/file");
    assert_has(&project.ok("code cost"), "cap $2.50");

    project.set("MARINA_DEFAULT_MODEL", "ollama/variable");
    project.set("MARINA_DAILY_SPEND_CAP_USD", "7");
    assert_has(&project.ok("code model"), "next task: ollama/variable");
    assert_has(&project.ok("code cost"), "cap $7.00");
    assert_has(
        &project.marina(&["--model", "ollama/flag", "-c", "code model"]).stdout,
        "next task: ollama/flag",
    );
}

#[test]
fn a_repository_configures_nothing() {
    let text = "default_model = 'ollama/planted'\n";
    let project = Project::loose(&[("config.toml", text), (".marina/config.toml", text)]);
    assert_has(
        project.task(&[])["reason"].as_str().unwrap(),
        "No model provider is configured: run `marina init`",
    );
}

#[test]
fn a_window_and_a_price_from_the_file_are_shown_and_charged() {
    let (mut project, model) = (Project::discount(), ScriptedModel::start(vec![fix(), summary()]));
    configure(&project, served_by(&model));
    assert_has(&project.ok("code model"), "openai/local  128k window  price unknown");

    let facts = "[models.'openai/local']\nwindow = 64_000\ninput = 100\ncached_input = 50\noutput = 200.0\n";
    configure(&project, served_by(&model) + facts);
    assert_has(&project.ok("code model"), "openai/local  64k window  $100.00 in, $200.00 out");
    assert_eq!(project.task(&[])["exitCode"], 0);
    // Each call: 800 fresh tokens, 200 cached and 50 written, which make ten cents.
    assert_has(&project.ok("code cost"), "openai/local: $0.20 · 2 calls");

    project.set("MARINA_MODELS", "'openai/local'.window = 32000");
    assert_has(&project.ok("code model"), "openai/local  32k window  $100.00 in, $200.00 out");
    project.set("MARINA_MODELS", "'openai/local'.window = 32");
    assert_has(&complaint(&project), "MARINA_MODELS:1: \"openai/local\".window is `32`");
}

/// Nothing here sends a request.
#[test]
fn fast_picks_the_cheapest_model_that_can_be_asked_and_has_a_price() {
    let project = Project::loose(&[]);
    let mut text = "[groq]\napi_key = 'made-up'\n[models.'ollama/unpriced']\nwindow = 8192\n".to_owned();
    text += "[models.'gemini/without-a-key']\ninput = 0\noutput = 0\n";
    configure(&project, &text);
    assert_has(&project.ok("code model"), "next task: groq/openai/gpt-oss-120b");
    assert_has(&project.ok("code fast"), "next task: groq/openai/gpt-oss-20b");

    configure(&project, text + "[models.'ollama/free']\ninput = 0\noutput = 0\n");
    assert_has(&project.ok("code fast"), "next task: ollama/free");
}

#[test]
fn the_file_may_be_saved_and_spelled_in_other_ways() {
    let project = Project::loose(&[]);
    for text in [
        "\u{feff}default_model = 'ollama/Qwen'\r\n\r\n[models.'ollama/Qwen']\r\nwindow = 9000\r\n",
        "Default-Model = ' OLLAMA/Qwen '\n[MODELS.'Ollama/Qwen']\nWindow = '9000'",
        "MARINA_DEFAULT_MODEL = 'ollama/Qwen'\nmodels = { 'ollama/Qwen' = { window = 9000 } }\nlog = ''",
        "[Default]\nMODEL = 'ollama/Qwen'\n[models]\n'ollama/Qwen'.window = 9e3",
    ] {
        configure(&project, text);
        let expected = "Model for the next task: ollama/Qwen\n  ollama/Qwen  9k window  price unknown";
        assert_eq!(project.ok("code model"), expected, "{text}");
    }
}

#[test]
fn a_mistake_is_named_with_its_file_line_and_key() {
    let project = Project::loose(&[]);
    for (text, expected) in [
        ("autonmy = 'open'", "2: autonmy is not a setting. Did you mean `autonomy`?"),
        ("model = 'a/b'", "2: model is not a setting. Did you mean `default_model`?"),
        ("[groq]\napikey = 'x'", "3: groq.apikey is not a setting. Did you mean `groq.api_key`?"),
        ("[groq]\nlog = 'off'", "3: groq.log is not a setting. Move `log` above the first [table]."),
        ("zzz = 1", "2: zzz is not a setting. docs/reference/configuration.md lists them."),
        ("token = 'hunter2'", "2: token can be set only in the environment, as MARINA_TOKEN."),
        ("[code]\nfresh = 'maybe'", "3: code.fresh is `maybe`, but it must be 1 or 0."),
        ("code_verify_scope = 'most'", "2: code_verify_scope is `most`, but it must be one of: "),
        ("log = ['off']", "2: log must be one value"),
        ("log = 'off'\nLOG = 'info'", "3: LOG repeats FILE:2: log."),
        ("default_model = 'acme/m'", "2: default_model is wrong: Unknown model provider \"acme\""),
        ("groq.base_url = 'hunter2'", "2: groq.base_url is wrong: GROQ_BASE_URL is not a base URL"),
        ("[groq]\napi_key = hunter2", "3: api_key is not valid TOML: "),
        ("code_roots = ['src']", "2: code_roots holds `src`, but a folder must start with / or ~/"),
        ("code_input_roots = '~/absent'", "2: code_input_roots cannot hold `"),
        ("[models.local]", "2: models.local is wrong: \"local\" does not name a model"),
        ("[models.'groq/m']\ninput = 1", "2: models.\"groq/m\" needs both `input` and `output` for a price."),
        (
            "[models.'groq/m']\ninput = '1,5'",
            "3: models.\"groq/m\".input is `1,5`, but it must be US dollars",
        ),
        (
            "[models.'groq/m']\nouput = 1",
            "3: models.\"groq/m\".ouput is not a setting. Did you mean `output`?",
        ),
    ] {
        configure(&project, format!("\u{feff}# Mine, café\r\n{text}"));
        let complaint = complaint(&project);
        assert_has(&complaint, &format!("marina: FILE:{expected}"));
        assert!(!complaint.contains("hunter2"), "{complaint}");
    }
    configure(&project, b"\xff\xfel\0o\0g\0");
    assert_has(&complaint(&project), "Cannot read FILE: stream did not contain valid UTF-8");
}

#[test]
fn a_list_of_folders_may_start_from_home() {
    let project = Project::loose(&[]);
    let (sales, costs) = (project.home().join("sales"), project.home().join("costs"));
    for folder in [&sales, &costs] {
        std::fs::create_dir(folder).unwrap();
        std::fs::write(folder.join("data.txt"), "42 units").unwrap();
    }
    configure(&project, format!("code_input_roots = ['~/sales', {costs:?}]"));
    for folder in [sales, costs] {
        assert_has(&project.ok(&format!("code read {}/data.txt", folder.display())), "42 units");
    }
}

#[test]
fn a_stored_key_reaches_neither_checks_nor_the_journal_nor_the_model() {
    let mut project = Project::discount();
    let half = KEY.strip_prefix("sk-scripted").unwrap();
    let probe = format!(
        "\n#[test]\nfn no_key() {{ assert!(std::env::vars().all(|(_, v)| !v.contains({half:?}))); }}\n"
    );
    project.write("tests/discount.rs", format!("{TESTS}{probe}"));
    project.write("notes.txt", format!("the key is {KEY}"));
    let model = ScriptedModel::start(vec![read("notes.txt"), fix(), summary()]);
    configure(&project, served_by(&model));
    assert_eq!(project.task(&[])["exitCode"], 0);
    assert_has(&model.heard(), "the key is ");
    assert!(!model.heard().contains(KEY));

    project.set("OPENAI_API_KEY", "another-key-that-takes-its-place");
    project.ok(&format!("code observe my unused key is {KEY}"));
    let holds_key = |path: &PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(KEY);
    let holders: Vec<_> =
        files_under(&project.home().join(".marina")).into_iter().filter(holds_key).collect();
    assert_eq!(holders, [file(&project)]);
}

#[test]
fn a_refused_key_is_traced_to_its_line() {
    let (project, model) = (Project::discount(), ScriptedModel::start(vec![Step::status(401, json!({}))]));
    configure(&project, served_by(&model));
    let expected = format!("refused the key; check {}:3: openai.api_key", file(&project).display());
    assert_has(project.task(&[])["reason"].as_str().unwrap(), &expected);
}

#[test]
fn the_manuals_example_is_accepted() {
    let manual = include_str!("../../docs/reference/configuration.md");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let project = Project::loose(&[]);
    configure(&project, example);
    assert_has(&project.ok("code model"), "openai/local  32k window  $0.00 in, $0.00 out");
}
