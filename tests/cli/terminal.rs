//! Both renderers, in a real terminal.

use marina_scripted_model::Step;
use serde_json::json;

use crate::support::project::*;
use crate::support::tmux::Terminal;

const SCROLLBACK: &[&str] = &[];
const FULLSCREEN: &[&str] = &["--tui"];

pub(super) fn in_both(test: impl Fn(&[&str])) {
    if available(&["tmux", "-V"]) {
        test(SCROLLBACK);
        test(FULLSCREEN);
    }
}

/// Ids differ from run to run.
fn steady(screen: &str) -> String {
    let word = |word: &str| match word.split_once('_') {
        Some((kind @ ("code" | "run" | "approval"), id)) if id.len() >= 12 => {
            format!("{kind}_…{}", id.split_at(12).1)
        }
        _ => word.to_owned(),
    };
    screen.trim_end().split_inclusive([' ', '\n']).map(word).collect()
}

#[test]
fn a_task_goes_from_its_request_to_approval() {
    in_both(|mode| {
        let mut project = Project::discount();
        let _model = project
            .script(vec![Step::text("The **percent** is subtracted.\n- so fix it").and(fix()), summary()]);
        let terminal = Terminal::open(&project, mode);
        terminal.see("Checks: cargo test");
        terminal.send("/task Fix the discount");
        terminal.see("my projéct · ready for review");
        terminal.see("╰ Next: /diff");
        if mode == SCROLLBACK {
            insta::assert_snapshot!("a_task_in_scrollback", steady(&terminal.screen()));
        }
        terminal.send("/diff");
        terminal.see("+++ b/src/lib.rs");
        if mode == FULLSCREEN {
            terminal.press(&["q"]);
            terminal.see("To Coding");
        }
        terminal.send("/history");
        terminal.see("1  submitted (run_");
        terminal.write("/review approve r");
        terminal.press(&["Tab"]);
        terminal.see("/review approve run_");
        terminal.enter();
        terminal.see("Approved as verified");
        terminal.see("my projéct · approved");
        terminal.send("/quit");
        terminal.see("left with 0\n icanon");
    });
}

#[test]
fn a_pasted_patch_waits_for_enter_and_its_diff_is_coloured() {
    in_both(|mode| {
        let project = Project::discount();
        let terminal = Terminal::open(&project, mode);
        terminal.send("code patch Take a share");
        terminal.paste(include_str!("../../fixtures/demo/fix.patch"), true);
        terminal.see(CURE);
        terminal.press(&["Enter"]);
        terminal.see("Patch proposed");
        let coloured = terminal.tmux(&["capture-pane", "-p", "-e"]);
        let green = if mode == SCROLLBACK { "32" } else { "38;5;2" };
        assert_has(&coloured.replace("\x1b[49m", ""), &format!("\x1b[{green}m+    Some(cents - cents"));
        terminal.send("apply");
        terminal.see("Patch applied");
        ["code write typed.txt", "one", "two", "."].into_iter().for_each(|line| terminal.send(line));
        terminal.see("Written.");
        assert_eq!(project.read("typed.txt"), "one\ntwo\n");
        terminal.press(&["C-d"]);
        terminal.see("left with 0\n icanon");
    });
}

#[test]
fn work_appears_above_the_draft_and_ctrl_c_stops_it() {
    in_both(|mode| {
        let mut project = Project::discount();
        let model = project.script(vec![Step::text("On it.").and(fix()), Step::silent()]);
        let terminal = Terminal::open(&project, mode);
        terminal.send("plan and\\");
        terminal.send("make the fix");
        terminal.write("half a thought");
        terminal.see("· edit src/lib.rs");
        terminal.see("my projéct · working");
        terminal.see("s · asking the model · Esc stops");
        terminal.press(&["C-c"]);
        terminal.see("Task 1 was not finished. Stopped by owner.");
        terminal.see("› half a thought");
        terminal.press(&["C-c"]);
        terminal.see("left with 0\n icanon");
        assert_has(&model.heard(), "plan and\\nmake the fix");
        assert!(
            !model.heard().contains("half a thought") && !terminal.everything().contains("half a thought")
        );
    });
}

#[test]
fn each_view_keeps_its_draft_and_undo_and_history_outlasts_the_run() {
    in_both(|mode| {
        let project = Project::discount();
        let terminal = Terminal::open(&project, mode);
        terminal.send("files src");
        terminal.write("日本 🙂\u{3000}x");
        terminal.press(&["Left", "BSpace", "F6"]);
        terminal.see(if mode == SCROLLBACK { "world ›" } else { "To World" });
        terminal.send("look");
        terminal.see("You are owner.");
        terminal.write("unsent");
        terminal.press(&["C-z", "C-z", "C-z", "F6"]);
        terminal.see("› 日本 🙂x");
        terminal.press(&["!"]);
        terminal.see("› 日本 🙂!x");
        assert!(!terminal.everything().contains("unsent"));
        terminal.press(&["C-c"]);
        terminal.send("/exit");
        terminal.see("left with 0");
        drop(terminal);

        let terminal = Terminal::open(&project, mode);
        terminal.press(&["Up", "Up"]);
        terminal.see("› files src");
    });
}

#[test]
fn over_a_draft_a_request_waits_for_f7_and_only_a_typed_yes_allows() {
    in_both(|mode| {
        let mut project = Project::discount();
        let touch = |name: &str| Step::call(json!({"action": "run", "command": format!("touch {name}")}));
        let typed = project.root.with_file_name("typed");
        let first = touch("first\x1b[2J").before(move || wait_until("the draft is there", || typed.exists()));
        let _model = project.script(vec![first, touch("second"), summary()]);
        let terminal = Terminal::open(&project, &[mode, &["--allow-exec"]].concat());
        terminal.send("make two files");
        terminal.write("my draft");
        project.write("../typed", "");
        terminal.see("paused for approval · context 1% · 1 request");
        terminal.see("› my draft");
        assert_has(&project.ok("code status"), "Paused until approval_");
        terminal.press(&["F7"]);
        terminal.see("Allow? [y/always/N]");
        terminal.see("first␛[2J");
        for (times, is_bracketed) in [(1, true), (2, false)] {
            terminal.paste("y\n", is_bracketed);
            wait_until("the paste is refused", || {
                terminal.screen().matches("A paste is no answer").count() == times
            });
        }
        terminal.send("no thanks");
        terminal.see("asks to run: touch second");
        terminal.see("› my draft");
        terminal.press(&["F7"]);
        terminal.see("  code run touch second");
        terminal.send("y");
        terminal.see("Submitted · not verified");
        assert_eq!(project.git(&["status", "--short"]), "?? second");
    });
}

#[test]
fn no_paste_sends_whatever_its_size_or_brackets() {
    in_both(|mode| {
        let mut project = Project::discount();
        let model = project.script(vec![summary()]);
        let terminal = Terminal::open(&project, mode);
        terminal.paste("undo\nfix it\n", false);
        terminal.see(" fix it\n");
        for (number, is_bracketed) in [(1, true), (2, false)] {
            terminal.press(&["C-c"]);
            terminal.send(&format!("code write {number}.txt"));
            let text = "a line of text, é\n".repeat(55_556);
            terminal.paste(&text, is_bracketed);
            terminal.see(&format!("[paste {number}: "));
            if is_bracketed {
                terminal.press(&["Enter"]);
                terminal.see("Written.");
                assert!(project.read("1.txt") == text);
            }
        }
        assert_eq!((model.requests().len(), project.has("2.txt")), (0, false));
    });
}

#[test]
fn resizing_prints_nothing_twice_and_twenty_columns_will_do() {
    in_both(|mode| {
        let project = Project::discount();
        let terminal = Terminal::open(&project, mode);
        terminal.send("files tests");
        terminal.see("tests/discount.rs");
        terminal.write("a draft that is wider than twenty columns");
        for (columns, mark) in [(20, "A"), (120, "B"), (45, "C"), (120, "D")] {
            terminal.resize(columns, 50);
            terminal.press(&[mark]);
            wait_until("the key is shown", || {
                terminal
                    .everything()
                    .replace(['\n', ' '], "")
                    .contains(&format!("columns{}", "ABCD".split_inclusive(mark).next().unwrap()))
            });
        }
        terminal.see("› a draft that is wider than twenty columnsABCD");
        let counts = ["tests/discount.rs", "a draft", "Marina 0"]
            .map(|text| terminal.everything().matches(text).count());
        assert_eq!(counts, [1; 3], "{}", terminal.everything());
    });
}

#[test]
fn a_draft_as_tall_as_the_window_erases_no_output() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let project = Project::discount();
    let terminal = Terminal::open(&project, SCROLLBACK);
    terminal.resize(120, 10);
    terminal.press(&["F6"]);
    terminal.see("world ›");
    ["tall\n".repeat(5), "tall\n".repeat(5), "tall\n".repeat(4) + "end"]
        .iter()
        .for_each(|text| terminal.paste(text, true));
    terminal.see("end");
    project.ok("say lunch is here");
    project.ok("tell owner and so is tea");
    terminal.press(&["C-c"]);
    terminal.see("and so is tea");
}

#[test]
fn earlier_output_comes_in_pages_and_no_color_leaves_no_style() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let lines: String = (1..=200).map(|number| format!("\x1b]2;line\x07{number}\n")).collect();
    let mut project = Project::loose(&[("long.txt", &lines)]);
    project.set("NO_COLOR", "1");
    let terminal = Terminal::open(&project, &["--verbose"]);
    terminal.see("No tests were detected.");
    assert_has(&terminal.everything(), "/journal\nSocket: ");
    terminal.resize(100, 12);
    terminal.send("read long.txt");
    terminal.see("line␇200");
    terminal.send("/view older");
    terminal.see("/view latest ──\nmy projéct");
    let page = terminal.screen().split_once("── Coding").unwrap().1.to_owned();
    insta::assert_snapshot!("a_page_in_scrollback", page.trim_end());
    assert!(!terminal.tmux(&["capture-pane", "-p", "-e", "-S", "-"]).contains('\x1b'));
}

#[test]
fn a_signal_gives_the_shell_back() {
    in_both(|mode| {
        let project = Project::discount();
        let terminal = Terminal::open(&project, mode);
        terminal.write("unsent");
        let pid = std::fs::read_to_string(project.scratch.path().join("tmp/pid")).unwrap();
        assert!(project.program("kill").arg(pid.trim()).status().unwrap().success());
        terminal.see("left with 0\n icanon");
        assert_eq!(terminal.ask("#{alternate_on} #{cursor_flag}"), "0 1");
        assert!(terminal.echoes() && !terminal.everything().contains("unsent"));
    });
}

#[test]
fn closing_the_window_ends_marina_and_frees_the_folder() {
    in_both(|mode| {
        let project = Project::discount();
        drop(Terminal::open(&project, mode));
        wait_until("another conversation can start", || project.marina(&[]).code == 0);
    });
}

#[test]
fn f6_switches_past_an_open_list() {
    in_both(|mode| {
        let project = Project::discount();
        let terminal = Terminal::open(&project, mode);
        terminal.write("/co");
        if mode == SCROLLBACK {
            terminal.press(&["Tab"]);
        }
        terminal.see("/continue");
        terminal.press(&["F6"]);
        terminal.see(if mode == SCROLLBACK { "world ›" } else { "To World" });
        assert!(!terminal.screen().contains("/continue"));
    });
}
