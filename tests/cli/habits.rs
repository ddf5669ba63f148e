//! The keys and the screen that people know from other agents, in both renderers.

use marina_scripted_model::{ScriptedModel, Step};
use serde_json::json;

use super::terminal::in_both;
use crate::support::project::*;
use crate::support::tmux::Terminal;

fn install(project: &mut Project, name: &str, script: &str) {
    project.write(&format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    assert!(project.program("chmod").args(["+x", &format!("../bin/{name}")]).status().unwrap().success());
    project.set("PATH", &format!("{}:{}", project.root.with_file_name("bin").display(), project.env["PATH"]));
}

#[test]
fn a_request_appears_over_an_empty_draft_and_rings_and_escape_stops_the_task() {
    in_both(|mode| {
        let mut project = Project::discount();
        let outside = Step::tool("shell", json!({"command": "touch made", "outside": true}));
        let _model = project.script(vec![outside, Step::silent()]);
        let terminal = Terminal::open(&project, mode);
        terminal.tmux(&["set-hook", "-g", "alert-bell", "set -g @rang yes"]);
        terminal.send("make a file");
        terminal.see("Allow? [y/always/N]");
        wait_until("the bell rings", || terminal.ask("#{@rang}") == "yes");
        terminal.send("y");
        terminal.see("[inspect] plan patch verify submit");
        wait_until("it is made", || project.has("made"));
        terminal.press(&["Escape"]);
        terminal.see("Task 1 was not finished. Stopped by owner.");
    });
}

#[test]
fn a_draft_takes_a_path_the_editors_text_and_an_image_and_a_restart_shows_the_talk() {
    in_both(|mode| {
        let mut project = Project::discount();
        project.write("../shot", include_bytes!("../../docs/terminal.png"));
        install(&mut project, "wl-paste", "cat ../shot");
        install(&mut project, "edit", "sed -i \"s/explain/$1/\" \"$2\"");
        project.set("EDITOR", "edit describe");
        let model = project.script(vec![Step::text("It tests the discount.")]);
        let terminal = Terminal::open(&project, mode);
        terminal.write("explain @tsdisc");
        terminal.see("@tests/discount.rs");
        terminal.press(&["Tab"]);
        terminal.see("› explain @tests/discount.rs");
        terminal.press(&["C-x", "C-e"]);
        terminal.see("› describe @tests/discount.rs");
        terminal.press(&["C-v"]);
        terminal.see(".png'");
        terminal.press(&["Enter"]);
        terminal.see("It tests the discount.");
        terminal.see("ready · context ");
        ["#[test]", "data:image/png"].iter().for_each(|part| assert_has(&model.heard(), part));
        terminal.send("/quit");
        terminal.see("left with 0");
        drop(terminal);

        let terminal = Terminal::open(&project, mode);
        terminal.see("› describe @tests/discount.rs");
        terminal.see("● It tests the discount.");
    });
}

#[test]
fn with_no_key_the_first_screen_offers_what_the_machine_has() {
    in_both(|mode| {
        let (mut project, server) = (Project::discount(), ScriptedModel::start(vec![Step::text("Hello.")]));
        project.set("OLLAMA_BASE_URL", &format!("{}/ollama", server.url()));
        install(&mut project, "codex", "exit 1");
        let terminal = Terminal::open(&project, mode);
        ["/model ollama/scripted", "/use codex", "marina init"].iter().for_each(|offer| terminal.see(offer));
        terminal.send("/model ollama/scripted");
        terminal.see("Model for the next task");
        terminal.send("greet me");
        terminal.see("● Hello.");
    });
}

#[test]
fn the_screen_has_the_checklist_a_running_commands_last_line_and_the_failing_tests() {
    in_both(|mode| {
        let mut project = Project::discount();
        let _model = project.script(vec![
            Step::call(json!({"action": "todo", "text": "[x] Look\n[ ] Mend it"})),
            sh("echo STILL-$((6 * 7)); while [ ! -e go ]; do sleep 0.05; done"),
            Step::call(json!({"action": "verify"})),
            Step::silent(),
        ]);
        let terminal = Terminal::open(&project, &[mode, &["--allow-exec=auto"]].concat());
        terminal.send("mend it");
        ["Mend it", "STILL-42"].iter().for_each(|part| terminal.see(part));
        project.write("go", "");
        terminal.see("tests/discount.rs::");
    });
}
