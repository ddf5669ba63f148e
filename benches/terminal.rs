//! How soon a key is echoed while 10,000 lines stream, how soon a path is completed, and what an idle terminal
//! costs. It drives the real binary through a pseudo-terminal.

#![expect(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark's set-up may panic, and it prints"
)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use marina_scripted_model::{ScriptedModel, Step};
use rustix::pty::{self, OpenptFlags};
use serde_json::json;

const TURNS: usize = 100;
const LINES_A_TURN: usize = 100;
const FILES: usize = 20_000;
const COMPLETIONS: usize = 50;
const IDLE_TIME: Duration = Duration::from_secs(5);

struct Terminal {
    keys: File,
    output: mpsc::Receiver<(Instant, String)>,
    child: Child,
}

fn main() {
    // Under `cargo test` it only shows that it works.
    let is_full_size = std::env::args().any(|argument| argument == "--bench");
    let (turns, files, idle_time) =
        if is_full_size { (TURNS, FILES, IDLE_TIME) } else { (2, COMPLETIONS, IDLE_TIME / 5) };
    for mode in [&[][..], &["--tui"]] {
        let turn = |turn: usize| {
            let lines = (0..LINES_A_TURN)
                .map(|line| format!("Line {line} of turn {turn} has **bold** and `code` in it.\n"));
            Step::text(&lines.collect::<String>())
                .and(Step::call(json!({"action": "observe", "text": turn.to_string()})))
        };
        let model = ScriptedModel::start((0..turns).map(turn).chain([Step::text("THE-END")]).collect());
        let (home, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for file in 0..files {
            let package = folder.path().join(format!("src/package_{}", file % 400));
            std::fs::create_dir_all(&package).unwrap();
            std::fs::write(package.join(format!("module_{file:05}_parser.txt")), "").unwrap();
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_marina"));
        command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("HOME", home.path());
        let mut terminal = Terminal::open(command.envs(model.env("openai")).args(mode).arg(folder.path()));
        terminal.until("detected");

        let before = terminal.processor_time();
        std::thread::sleep(idle_time);
        let idle = (terminal.processor_time() - before).div_duration_f64(idle_time) * 100.0;

        let mut completions: Vec<_> =
            (0..COMPLETIONS).map(|at| terminal.complete(at * files / COMPLETIONS)).collect();
        completions.sort();
        println!(
            "{mode:?}: `@`: median {:.1?}, slowest {:.1?}",
            completions[COMPLETIONS / 2],
            completions[COMPLETIONS - 1]
        );

        terminal.press("§");
        terminal.keys.write_all(b"\r").unwrap();
        let (mut echoes, began) = (Vec::new(), Instant::now());
        // Each key is another letter, since scrollback redraws the whole draft.
        for key in '\u{4e00}'..'\u{9fff}' {
            std::thread::sleep(Duration::from_millis(10));
            let (echo, meanwhile) = terminal.press(&key.to_string());
            echoes.push(echo);
            if meanwhile.contains("THE-END") {
                break;
            }
        }
        echoes.sort();
        let at = |share: f64| echoes[((echoes.len() - 1) as f64 * share) as usize];
        println!(
            "{mode:?}: idle {idle:.2}% of a core; {} keys in {:.1?}: median {:.1?}, p99 {:.1?}, slowest {:.1?}",
            echoes.len(),
            began.elapsed(),
            at(0.5),
            at(0.99),
            at(1.0)
        );
        terminal.child.kill().unwrap();
        terminal.child.wait().unwrap();
    }
}

impl Terminal {
    fn open(command: &mut Command) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let size = rustix::termios::Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(&master, size).unwrap();
        let path = pty::ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let side = || File::options().read(true).write(true).open(&path).unwrap();
        // SAFETY: both are plain system calls.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::setsid()
                    .and_then(|_| rustix::process::ioctl_tiocsctty(std::io::stdin()))?)
            });
        }
        let child = command.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        let (keys, (seen, output)) = (File::from(master), mpsc::channel());
        let mut screen = keys.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                let text = String::from_utf8_lossy(&bytes[..length]).into_owned();
                // reedline asks where the cursor is.
                drop(screen.write_all("\x1b[40;1R".repeat(text.matches("\x1b[6n").count()).as_bytes()));
                drop(seen.send((Instant::now(), text)));
            }
        });
        Self { keys, output, child }
    }

    fn press(&mut self, key: &str) -> (Duration, String) {
        let pressed = Instant::now();
        self.keys.write_all(key.as_bytes()).unwrap();
        let (shown, meanwhile) = self.until(key);
        (shown - pressed, meanwhile)
    }

    /// From the last letter and Tab to the path, and then clears the draft.
    fn complete(&mut self, file: usize) -> Duration {
        self.keys.write_all(format!("@mod{file:05}").as_bytes()).unwrap();
        std::thread::sleep(Duration::from_millis(50));
        self.output.try_iter().for_each(drop);
        let pressed = Instant::now();
        self.keys.write_all(b"p\t").unwrap();
        let shown = self.until("src/package_").0;
        self.keys.write_all(b"\x15").unwrap();
        shown - pressed
    }

    fn until(&self, text: &str) -> (Instant, String) {
        let mut all = String::new();
        loop {
            let (at, more) = self.output.recv_timeout(Duration::from_secs(30)).unwrap();
            all += &more;
            if more.contains(text) {
                return (at, all);
            }
        }
    }

    fn processor_time(&self) -> Duration {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let times =
            threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        times.map(|line| Duration::from_nanos(line.split(' ').next().unwrap().parse().unwrap())).sum()
    }
}
