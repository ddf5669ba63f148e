//! The line editor, in a real terminal driven through tmux.

use marina_scripted_model::Step;

use crate::project::*;

pub(crate) struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    fn open(project: &'a Project) -> Self {
        let terminal = Self::run(project, &[]);
        terminal.see("my projéct ›");
        terminal
    }

    pub(crate) fn run(project: &'a Project, arguments: &[&str]) -> Self {
        let terminal = Self(project);
        let script = "\"$0\" \"$@\"; echo \"left with $?\"; stty -a | grep -o ' icanon'; sleep 600";
        let window = ["new-session", "-d", "-x", "120", "-y", "50"];
        terminal
            .tmux(&[&window, &["sh", "-c", script, env!("CARGO_BIN_EXE_marina")][..], arguments].concat());
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let socket = self.0.scratch.path().join("tmux");
        String::from_utf8(
            self.0.program("tmux").args(["-u", "-S"]).arg(socket).args(arguments).output().unwrap().stdout,
        )
        .unwrap()
    }

    pub(crate) fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub(crate) fn echoes(&self) -> bool {
        let device = self.tmux(&["display-message", "-p", "#{pane_tty}"]);
        let modes = self.0.program("sh").args(["-c", "stty -a < \"$0\"", device.trim()]).output().unwrap();
        !String::from_utf8(modes.stdout).unwrap().split_whitespace().any(|mode| mode == "-echo")
    }

    pub(crate) fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub(crate) fn see(&self, text: &str) {
        comes_true(|| self.screen().contains(text));
        assert_has(&self.screen(), text);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn a_pasted_patch_waits_for_enter_and_its_diff_is_coloured() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let project = Project::discount();
    let terminal = Terminal::open(&project);
    terminal.press(&["code patch Take a share", "Enter"]);
    terminal.tmux(&["set-buffer", "--", include_str!("../fixtures/demo/fix.patch")]);
    terminal.tmux(&["paste-buffer", "-p"]);
    terminal.see(CURE);
    terminal.press(&["Enter"]);
    terminal.see("Patch proposed");
    assert_has(&terminal.tmux(&["capture-pane", "-p", "-e"]), &format!("\x1b[32m+    Some({CURE})"));
    terminal.press(&["apply", "Enter"]);
    terminal.see("Patch applied");
    terminal.press(&["code write typed.txt", "Enter", "one", "Enter", "Enter", "two", "Enter", ".", "Enter"]);
    terminal.see("Written.");
    assert_eq!(project.read("typed.txt"), "one\n\ntwo\n");
    terminal.press(&["C-d"]);
    terminal.see("left with 0\n icanon");
}

#[test]
fn work_appears_above_the_draft_and_ctrl_c_stops_it() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let mut project = Project::discount();
    let model = project.script(vec![Step::text("On it.").and(fix()), Step::silent()]);
    let terminal = Terminal::open(&project);
    terminal.press(&["plan and make the fix", "Enter"]);
    terminal.see("· edit src/lib.rs");
    terminal.press(&["half a thought"]);
    terminal.see("my projéct · working › half a thought");
    terminal.press(&["C-c"]);
    terminal.see("Task 1 was not finished. Stopped by owner.");
    terminal.press(&["C-c"]);
    terminal.see("left with 0\n icanon");
    assert_has(&model.heard(), "plan and make the fix");
    assert!(!model.heard().contains("half a thought"));
}

#[test]
fn closing_the_window_ends_marina_and_frees_the_folder() {
    if !available(&["tmux", "-V"]) {
        return;
    }
    let project = Project::discount();
    drop(Terminal::open(&project));
    wait_until("another conversation can start", || project.marina(&[]).code == 0);
}
