//! What reaches the model, the journal and other servers.

use marina_scripted_model::KEY;

use super::*;

const OTHER: &str = "invented-quince";

#[test]
fn each_one_shot_task_starts_a_conversation_unless_it_is_told_to_continue() {
    let mut project = Project::committed(&[("a.txt", "an early word")]);
    let mut heard = |steps, flags: &[&str]| {
        let model = project.script(steps);
        project.task(flags);
        model.requests()[0].to_string().contains("an early word")
    };
    heard(vec![read("a.txt"), summary()], &[]);
    assert_eq!([heard(vec![summary()], &["--continue"]), heard(vec![summary()], &[])], [true, false]);
}

#[test]
fn credential_files_are_withheld_and_their_secrets_masked_but_never_in_the_files() {
    let names = [".envrc", ".dev.vars", "prod.env", ".flaskenv", "secrets.toml", "main.tfvars"];
    let mut project = Project::committed(&[("a.txt", &format!("one {SECRET}0\n"))]);
    for (name, number) in names.iter().zip(0..) {
        project.write(name, format!("MODE=\"development\"\nMAIL_PASSWORD=\"{SECRET}{number}\"\n"));
    }
    project.write(".env", format!("DATABASE_URL=postgres://app:{OTHER}@localhost/app\n"));
    project.ok(&format!("code recipe save default cat .env {} absent", names.join(" ")));
    let reads = names.map(read).to_vec();
    let heard = project.work(
        [reads, vec![verify(), run("cat .env a.txt"), read("a.txt"), edit("a.txt", "one", "two")]].concat(),
    );
    assert_has(&heard, "development");
    for secret in [SECRET, OTHER] {
        assert_eq!((heard.contains(secret), files_holding(&project.journal(), secret)), (false, vec![]));
    }
    assert_eq!(project.read("a.txt"), format!("two {SECRET}0\n"));
    project.ok("code undo");
    assert_eq!(project.read("a.txt"), format!("one {SECRET}0\n"));
}

#[test]
fn a_stored_key_goes_only_to_the_server_that_was_stored_with_it() {
    let mut project = Project::committed(&[("a.txt", "a")]);
    let model = project.script_as("anthropic", vec![summary()]);
    project.env.remove("ANTHROPIC_API_KEY");
    let (file, key) =
        (project.home().join(".marina/config.toml"), format!("[anthropic]\napi_key = \"{KEY}\"\n"));
    project.ok("who");
    std::fs::write(&file, &key).unwrap();
    assert_has(
        &project.marina(&["-p", TASK]).stderr,
        "The stored key is not for the server in ANTHROPIC_BASE_URL",
    );
    assert_has(&project.piped(&["init", "--provider", "anthropic"], KEY).stderr, "ANTHROPIC_BASE_URL is set");
    assert_eq!(model.requests().len(), 0);
    std::fs::write(&file, format!("{key}base_url = \"{}\"\n", project.env["ANTHROPIC_BASE_URL"])).unwrap();
    project.marina(&["-p", TASK]);
    assert_has(&model.heard(), TASK);
}

#[test]
fn a_temporal_key_is_never_sent_in_clear_text_to_another_machine() {
    let mut project = Project::loose(&[]);
    project.set("MARINA_TEMPORAL_API_KEY", KEY);
    project.set("MARINA_TEMPORAL_ADDRESS", "http://temporal.invalid:7233");
    assert_has(&project.not_ok("who"), "must be an https address");
    project.set("MARINA_TEMPORAL_ADDRESS", "temporal.invalid:7233");
    project.ok("who");
}

#[test]
fn a_secret_is_masked_from_the_moment_that_it_is_written() {
    let script = "printf 'A_TOKEN=%s-%s' invented quince > .env; cat .env";
    let mut project = Project::committed(&[("make.sh", script)]);
    project.ok(&format!("code write .env.local\nB_TOKEN={SECRET}"));
    assert_has(&project.work(vec![run("sh make.sh")]), "A_TOKEN=***");
    assert_eq!([SECRET, OTHER].map(|secret| files_holding(&project.journal(), secret).len()), [0, 0]);
}

#[test]
fn a_secret_that_is_a_plain_word_spares_longer_words_and_paths_and_its_mask_is_never_saved() {
    let source = "import postgresql # see postgres/init.sql\nuser = 'postgres'\n";
    let mut project = Project::committed(&[("db.py", source)]);
    project.write(".env", "DB_PASSWORD=postgres\n");
    let heard = project.work(vec![read("db.py"), write("copy.py", "user = '********'\n")]);
    for part in ["import postgresql # see postgres/init.sql", "user = '********'", "stand for a secret"] {
        assert_has(&heard, part);
    }
    assert!(!project.has("copy.py"));
}

#[test]
fn a_secret_that_is_typed_in_a_command_is_masked_on_the_record_or_the_command_is_not_stored() {
    let mut project = Project::committed(&[("a.txt", "a")]);
    project.write(".env", format!("API_TOKEN={SECRET}\n"));
    project
        .write("auto.toml", format!("[[automation]]\nname = 'a'\nsteps = ['code run git log {SECRET}']\n"));
    project.write(
        "delivery.json",
        json!({"files": ["a.txt"], "checks": [format!("pytest {SECRET}")]}).to_string(),
    );
    for line in
        ["run git log", "run echo", "test", "checkpoint", "start", "task", "observe", "shot", "search"]
    {
        project.marina(&["--allow-exec", "-c", &format!("code {line} {SECRET}")]);
    }
    for line in ["note", "tell owner", "task create", "code skill add rule"] {
        project.marina(&["-c", &format!("{line} {SECRET}")]);
    }
    project.marina(&["--allow-exec", "-c", &format!("code run cp a.txt {SECRET}")]);
    assert!(project.has(SECRET), "the command itself runs as it was typed");
    std::fs::remove_file(project.root.join(SECRET)).unwrap();
    let recipe = format!("code recipe save default echo {SECRET}");
    for line in [&recipe, "auto add auto.toml", "code verify delivery manifest:delivery.json"] {
        assert_has(&project.not_ok(line), "which Marina never does");
    }
    let model = project.script(vec![summary()]);
    assert_has(&project.marina(&["-p", TASK, "--check", &format!("echo {SECRET}")]).stderr, "never does");
    assert_eq!((model.requests().len(), files_holding(&project.journal(), SECRET)), (0, vec![]));
}
