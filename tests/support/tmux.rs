//! A real terminal, driven through tmux.

use crate::support::project::*;

pub(crate) struct Terminal<'a>(&'a Project);

impl<'a> Terminal<'a> {
    pub(crate) fn open(project: &'a Project, arguments: &[&str]) -> Self {
        let terminal = Self::run(project, arguments);
        terminal.see("my projéct · ");
        terminal
    }

    pub(crate) fn run(project: &'a Project, arguments: &[&str]) -> Self {
        let terminal = Self(project);
        let script = "sh -c 'echo $$ > \"$TMPDIR/pid\"; exec \"$0\" \"$@\"' \"$0\" \"$@\"; echo \"left with $?\"; stty -a | grep -o ' icanon'; sleep 600";
        // With no model, the first screen asks the servers that people run on their machines. Nothing listens at port 0.
        let unheard = ["OLLAMA", "LMSTUDIO", "LLAMACPP"]
            .map(|name| format!(": ${{{name}_BASE_URL:=http://127.0.0.1:0}}; export {name}_BASE_URL; "));
        let script = &(unheard.concat() + script);
        let window = ["new-session", "-d", "-x", "120", "-y", "50"];
        terminal
            .tmux(&[&window, &["sh", "-c", script, env!("CARGO_BIN_EXE_marina")][..], arguments].concat());
        terminal
    }

    pub(crate) fn tmux(&self, arguments: &[&str]) -> String {
        let socket = self.0.scratch.path().join("tmux");
        String::from_utf8(
            self.0.program("tmux").args(["-u", "-S"]).arg(socket).args(arguments).output().unwrap().stdout,
        )
        .unwrap()
    }

    pub(crate) fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// Keys that come together are a paste, so each waits until the one before has shown.
    #[track_caller]
    pub(crate) fn write(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]);
        let is_shown = comes_true(|| self.before_cursor().trim_end().ends_with(text.trim_end()));
        assert!(
            is_shown || self.before_cursor().contains(text.trim_end()),
            "{text:?} is not in:\n{}",
            self.screen()
        );
    }

    pub(crate) fn enter(&self) {
        let before = (self.before_cursor(), self.ask("#{cursor_y}"));
        let draft =
            before.0.rsplit_once(['›', ']']).map(|(_, draft)| draft.trim().to_owned()).unwrap_or_default();
        self.press(&["Enter"]);
        wait_until("Enter is taken", || match draft.as_str() {
            "" => (self.before_cursor(), self.ask("#{cursor_y}")) != before,
            draft => !self.before_cursor().trim_end().ends_with(draft),
        });
    }

    #[track_caller]
    pub(crate) fn send(&self, line: &str) {
        self.write(line);
        self.enter();
    }

    pub(crate) fn paste(&self, text: &str, is_bracketed: bool) {
        let file = self.0.scratch.path().join("paste");
        std::fs::write(&file, text).unwrap();
        self.tmux(&["load-buffer", file.to_str().unwrap()]);
        self.tmux(if is_bracketed { &["paste-buffer", "-p"] } else { &["paste-buffer"] });
    }

    pub(crate) fn resize(&self, columns: usize, rows: usize) {
        self.tmux(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        // tmux tells the program a little later.
        wait_until("it is resized", || self.modes().contains(&format!("rows {rows}; columns {columns};")));
    }

    pub(crate) fn ask(&self, format: &str) -> String {
        self.tmux(&["display-message", "-p", format]).trim().to_owned()
    }

    /// With the scrollback, and wrapped lines joined.
    pub(crate) fn everything(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    /// The cursor's row. A hint has a row of its own.
    fn before_cursor(&self) -> String {
        let captured = self.tmux(&["display-message", "-p", "#{cursor_y}", ";", "capture-pane", "-p"]);
        let mut lines = captured.lines();
        let row = lines.next().and_then(|row| row.parse().ok());
        row.and_then(|row| lines.nth(row)).unwrap_or_default().to_owned()
    }

    pub(crate) fn echoes(&self) -> bool {
        !self.modes().split_whitespace().any(|mode| mode == "-echo")
    }

    fn modes(&self) -> String {
        let modes =
            self.0.program("sh").args(["-c", "stty -a < \"$0\"", &self.ask("#{pane_tty}")]).output().unwrap();
        String::from_utf8(modes.stdout).unwrap()
    }

    pub(crate) fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub(crate) fn see(&self, text: &str) {
        if !comes_true(|| self.screen().contains(text)) {
            assert_has(&self.screen(), text);
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
