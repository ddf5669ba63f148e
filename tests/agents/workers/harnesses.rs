//! Saving and choosing a runtime, a model and a profile.

use super::*;

const DAILY: &str = r#"{"version":1,"agent":"marina","model":"openai/daily","profile":"claude"}"#;

fn project() -> Project {
    let mut project = Project::discount();
    drop(project.script(vec![summary()]));
    project
}

#[test]
fn a_saved_harness_is_the_default_until_a_flag_says_otherwise() {
    let project = project();
    let saved = project
        .piped(&["--model", "openai/daily", "--profile", "claude"], "/harness save Daily\n/harness list\n");
    assert_has(&saved.stdout, &format!("* daily  {DAILY}"));
    let export =
        |flags: &[&str]| project.piped(flags, "/harness export\n").stdout.lines().last().unwrap().to_owned();
    assert_eq!(export(&[]), DAILY);
    assert_eq!(export(&["--agent", "marina"]), r#"{"version":1,"agent":"marina","model":"openai/scripted"}"#);
    assert_eq!(export(&["--harness", "daily", "--model", "openai/other"]), DAILY.replace("daily", "other"));
    assert_has(&project.piped(&["--agent", "marina"], "/harness use daily\n/harness export\n").stdout, DAILY);
    assert_has(
        &project.marina(&["--harness", "nightly"]).stderr,
        "No harness is saved as `nightly` for this folder (there is: daily)",
    );
}

#[test]
fn a_file_is_read_only_when_named_and_as_people_save_it() {
    let project = project();
    for name in ["harnesses.json", ".marina/harnesses.json", "daily é.json"] {
        project
            .write(name, format!("\u{feff}{}\r\n", DAILY.replace(',', ",\r\n").replace("marina", "Marina")));
    }
    assert_has(&project.marina(&[]).stdout, "Coder: openai/scripted");
    assert_has(&project.marina(&["--harness", "./daily é.json"]).stdout, "Coder: openai/daily");
    for (content, complaint) in [
        (r#"{"version":2,"team":[]}"#, "bad.json has version 2, and this Marina reads only version 1."),
        (r#"{"agent":"claude"}"#, "missing field `version`"),
        (r#"{"version":1,"agent":"cursor"}"#, "`cursor` is no runtime."),
        (r#"{"version":1,"agent":"claude","model":"--dangerous"}"#, "`--dangerous` is no model's name."),
        (r#"{"version":1,"agent":"claude","modle":"x"}"#, "unknown field `modle`"),
    ] {
        project.write("bad.json", content);
        let exited = project.marina(&["--harness", "bad.json"]);
        assert_eq!(exited.code, 1);
        assert_has(&exited.stderr, complaint);
    }
}

#[test]
fn a_native_harness_starts_its_agent() {
    for_each(&[Agent::Pi], |agent, mut project| {
        let _model = script(&mut project, agent, vec![Step::text("Here.")]);
        assert_has(&project.piped(&flags(agent), "/harness save mine\n").stdout, "Saved mine.");
        assert_has(&project.marina(&["-p", TASK]).stderr, "pi2: Here.");
    });
}
