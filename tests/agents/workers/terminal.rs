//! A person at the terminal with a native agent.

use super::*;
use crate::support::tmux::Terminal;

/// The children that Marina has started in this project and that still run.
fn agents_of(project: &Project) -> Vec<String> {
    let mark = format!("PWD={}\0", project.root.display());
    let is_agent = |entry: std::fs::DirEntry| {
        let read = |name| {
            String::from_utf8_lossy(&std::fs::read(entry.path().join(name)).unwrap_or_default()).into_owned()
        };
        (read("environ").contains(&mark) && read("environ").contains("GIT_PAGER=cat"))
            .then(|| read("cmdline"))
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter_map(is_agent).collect()
}

#[test]
fn an_edit_is_denied_then_allowed_a_turn_is_interrupted_and_a_restart_resumes() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    for_each(&AGENTS, |agent, mut project| {
        let (name, (bug, cure)) = (format!("{}1", agent.program()), lines());
        let edit = replace(&project, agent, &bug, &cure);
        let steps = [
            &edit[..],
            &[
                Step::text("As you wish."),
                edit[1].clone(),
                Step::text("Mended."),
                Step::silent(),
                Step::text("I remember."),
            ],
        ];
        let model = script(&mut project, agent, steps.concat());
        let terminal = Terminal::open(&project, &flags(agent));
        for (task, answer, words, source) in [
            ("first task", "n", "As you wish.", BROKEN.to_owned()),
            ("second task", "y", "Mended.", BROKEN.replace(BUG, CURE)),
        ] {
            terminal.see(&format!("my projéct · {name} · ready"));
            terminal.send(task);
            wait_until("it asks", || {
                terminal.screen().trim_end().ends_with(" }\nAllow? [y/N]")
                    || terminal.screen().trim_end().ends_with(&format!("{cure}\nAllow? [y/N]"))
            });
            let request = terminal.screen().rsplit_once("── Requests ──").unwrap().1.to_owned();
            [
                &format!("{name} asks to do this:\n  edit src/lib.rs"),
                "1 file · +1 −1",
                &format!("-{bug}\n+{cure}"),
            ]
            .iter()
            .for_each(|part| assert_has(&request, part));
            terminal.send(answer);
            terminal.see(&format!("● {name}: {words}"));
            assert_eq!(project.read("src/lib.rs"), source);
        }
        terminal.see("Submitted · not verified");
        terminal.send("third task");
        wait_until("the turn has begun", || model.heard().contains("third task"));
        terminal.press(&["C-c"]);
        terminal.see("Task 3 was not finished. Stopped by owner.");
        assert!(!agents_of(&project).is_empty());
        terminal.send("/quit");
        terminal.see("left with 0");
        assert_eq!(agents_of(&project), [""; 0]);
        drop(terminal);

        let asked = model.requests().len();
        let terminal = Terminal::open(&project, &[]);
        terminal.send("/agents");
        terminal.see(&format!("{name}  stopped"));
        terminal.send(&format!("/resume {name}"));
        terminal.see("No earlier task was sent again.");
        assert_eq!(model.requests().len(), asked);
        // A message is a task too.
        project.ok(&format!("tell {name} what did we do?"));
        terminal.see(&format!("● {name}: I remember."));
        let last = model.requests().pop().unwrap().to_string();
        assert_eq!(
            ["first task", "third task", "what did we do?"].map(|text| last.matches(text).count()),
            [1; 3],
            "{last}"
        );
    });
}

#[test]
fn a_crash_ends_the_agent_and_a_conversation_that_is_gone_is_not_replaced() {
    for_each(&AGENTS, |agent, mut project| {
        let model = script(&mut project, agent, vec![Step::text("First."), Step::silent()]);
        let name = agent.program();
        project.task(&flags(agent));
        let mut child =
            project.start(&["-c", &format!("code agents resume {name}"), "-c", "code do -- go on"]);
        wait_until("the turn has begun", || model.heard().contains("go on"));
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until("the agent has ended", || agents_of(&project).is_empty());

        let asked = model.requests().len();
        assert_has(&project.marina(&["route"]).stdout, &format!("{name}1  stopped"));
        assert_has(&project.marina(&["route", name]).stdout, "exited: Marina ended while it ran.");
        let status = project.marina(&[
            "-c",
            &format!(
                "code agents use {}",
                project.reply("code agents")["data"]["workers"][0]["session"].as_str().unwrap()
            ),
            "-c",
            "code status",
        ]);
        assert_has(&status.stdout, &format!("Outcome unknown: {name}1 was taking a turn"));
        for records in [".claude/projects", ".codex/sessions", ".pi/agent/sessions"] {
            drop(std::fs::remove_dir_all(project.home().join(records)));
        }
        project.not_ok(&format!("code agents resume {name}"));
        assert_eq!(model.requests().len(), asked);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn what_an_agent_left_in_the_background_ends_with_marina() {
    for is_crash in [false, true].into_iter().filter(|_| available(&["tmux", "-V"])) {
        for_each(&[Agent::Claude, Agent::Pi], |agent, mut project| {
            // It is in a session of its own, has lost its parent, and ignores TERM.
            let stray = r#"setsid sh -c 'trap "" TERM; echo $$ >stray.pid; exec sleep 600' >/dev/null 2>&1 </dev/null & sleep 0.3"#;
            let _model = script(&mut project, agent, vec![agent.run(stray), Step::text("Started.")]);
            let terminal = Terminal::open(&project, &flags(agent));
            terminal.send("start it");
            wait_until("it asks", || terminal.screen().trim_end().ends_with("}\nAllow? [y/N]"));
            terminal.send("y");
            terminal.see("Started.");
            let process = std::path::Path::new("/proc").join(project.read("stray.pid").trim());
            assert!(process.exists(), "{}", agent.program());
            if is_crash {
                let kill = r#"kill -KILL "$(cat "$TMPDIR/pid")""#;
                assert!(project.program("sh").args(["-c", kill]).status().unwrap().success());
                wait_until("the stray has ended", || !process.exists());
            } else {
                terminal.send("/quit");
                terminal.see("left with 0");
                assert!(!process.exists(), "{}", agent.program());
            }
        });
    }
}
