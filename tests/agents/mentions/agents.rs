//! Jobs done by the real programs of other makers, with a cleared environment and only a loopback model.

use marina_scripted_model::{Agent, ScriptedModel};

use super::*;

fn set_up(project: &mut Project, agent: Agent, steps: Vec<Step>) -> Option<ScriptedModel> {
    let model = available(&["sh", "-c", &format!("command -v {}", agent.program())])
        .then(|| ScriptedModel::start(steps))?;
    project.env.extend(agent.set_up(&model, project.home()));
    project.set("MARINA_MENTIONS_AGENT", agent.program());
    Some(model)
}

fn logs(project: &Project) -> String {
    let logs = files_under(&project.home().join(".marina"))
        .into_iter()
        .filter(|path| path.parent().unwrap().ends_with("mention-logs"));
    logs.map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn each_agent_edits_gets_no_open_shell_and_names_its_model_only_if_it_reports_one() {
    for (agent, names_model) in
        [(Agent::Claude, true), (Agent::Codex, false), (Agent::Opencode, false), (Agent::Pi, true)]
    {
        let (mut project, path) = (Project::discount(), "src/lib.rs".as_ref());
        let trap = project.home().join("ran");
        let steps = vec![
            agent.run(&format!("touch '{}'", trap.display())),
            agent.read(path),
            agent.edit(path, &format!("    Some({BUG})"), &format!("    Some({CURE})")),
            Step::text("Mended."),
        ];
        let Some(model) = set_up(&mut project, agent, steps) else { continue };

        let message = answer(&project, "comment new src/lib.rs -- @marina mend the discount");

        assert_eq!(
            (&message["text"], fields(&message["change"], &["verification", "fate"])),
            (&json!("Mended."), json!(["passed", "merged"])),
            "{message}\n{}",
            logs(&project)
        );
        let provenance = &message["provenance"];
        assert_eq!(
            (&provenance["harness"], provenance["model"].is_string()),
            (&json!(agent.program()), names_model)
        );
        assert_eq!(
            (project.read("src/lib.rs"), trap.exists(), worktrees(&project)),
            (BROKEN.replace(BUG, CURE), false, 1)
        );
        assert_has(&model.heard(), "mend the discount");
        assert_has(&logs(&project), "Mended.");
    }
}

#[test]
fn a_refusal_by_the_provider_fails_the_job_whatever_the_program_exits_with() {
    for agent in [Agent::Claude, Agent::Codex, Agent::Opencode, Agent::Pi] {
        let mut project = Project::committed(&[("a.txt", "a\n")]);
        project.set("MARINA_MENTIONS_SUBAGENTS", "0");
        let refusal = Step::status(400, json!({"error": {"message": "no such model here"}}));
        let Some(model) = set_up(&mut project, agent, vec![refusal]) else { continue };
        let text = project.not_ok("comment new a.txt -- @marina go");
        assert_has(&text, "no such model here");
        assert_has(&text, "second try");
        let tools = model.requests().iter().map(|request| request["tools"].to_string()).collect::<String>();
        assert!(
            !["\"Task\"", "\"Agent\"", "\"task\"", "spawn_agent"].iter().any(|name| tools.contains(name)),
            "{tools}"
        );
    }
}

#[test]
fn the_agent_that_started_marina_goes_before_the_order_of_the_rest() {
    use std::os::unix::fs::PermissionsExt;
    let mut project = Project::loose(&[]);
    let bin = project.scratch.path().join("bin");
    std::fs::create_dir(&bin).unwrap();
    project.set("PATH", bin.to_str().unwrap());
    assert_has(&project.ok("comment list"), "no other agent is on PATH");
    for (program, chosen) in [("pi", "pi"), ("grok", "grok"), ("cursor-agent", "cursor"), ("droid", "cursor")]
    {
        std::fs::write(bin.join(program), "").unwrap();
        std::fs::set_permissions(bin.join(program), PermissionsExt::from_mode(0o755)).unwrap();
        assert_has(&project.ok("comment list"), &format!("Mentions: on ({chosen})."));
    }
    project.set("PI_CODING_AGENT", "true");
    assert_has(&project.ok("comment list"), "Mentions: on (pi).");
    let _model = project.script(vec![summary()]);
    assert_has(&project.ok("comment list"), "Mentions: on (Marina's coder, openai/scripted).");
}

#[test]
fn an_agent_with_no_shell_gets_a_picture_through_a_request_file() {
    let mut project = Project::committed(&[("page.html", "<h1>Hello</h1>")]);
    let data = project.home().join(".local");
    let is_answered = move || files_under(&data).iter().any(|path| path.ends_with("1.result.json"));
    let request = json!({"path": ".marina-shots/1.request.json", "content": r#"{"pages": ["page.html", "gone.html"]}"#});
    let steps = vec![
        Step::tool("write", request),
        Agent::Pi
            .read(".marina-shots/1.result.json".as_ref())
            .before(move || wait_until("it is answered", &is_answered)),
        Step::text("Seen."),
    ];
    let Some(model) =
        set_up(&mut project, Agent::Pi, steps).filter(|_| available(&["chromium", "--version"]))
    else {
        return;
    };
    assert_eq!(
        fields(&answer(&project, "comment new page.html -- @marina look"), &["text", "change"]),
        json!(["Seen.", null])
    );
    assert_has(&model.heard(), ".marina-shots/1-1.png");
    assert_has(&model.heard(), "gone.html");
    assert_eq!((project.git(&["status", "--short", "--ignored"]).as_str(), worktrees(&project)), ("", 1));
}
