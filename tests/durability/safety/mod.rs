//! Under default settings nothing is lost, corrupted or leaked.

mod checkpoints;
mod daemon;
mod files;
mod history;
mod ownership;
mod secrets;

use std::path::{Path, PathBuf};

use marina_scripted_model::Step;
use serde_json::{Value, json};

use crate::support::project::*;

const SECRET: &str = "made-up-marmalade";

impl Project {
    /// Runs a task whose coder takes these steps and ends. Any command is allowed.
    fn work(&mut self, steps: Vec<Step>) -> String {
        let model = self.script([steps, vec![Step::text("Done.")]].concat());
        let exited = self.marina(&["--allow-exec=auto", "-c", "code do Change things"]);
        assert_eq!(exited.code, 0, "{exited:?}");
        model.heard()
    }

    /// `step`, before which someone saves a file.
    fn saving(&self, name: &str, content: &'static str, step: Step) -> Step {
        let path = self.root.join(name);
        step.before(move || std::fs::write(&path, content).unwrap())
    }

    fn journal(&self) -> PathBuf {
        std::fs::read_dir(self.home().join(".marina/projects"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
            .join("journal")
    }

    fn audit(&self, arguments: &[&str]) -> Vec<Value> {
        let exited = self.marina(&[&["journal", "--json"], arguments].concat());
        assert_eq!(exited.code, 0, "{exited:?}");
        exited.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn run(command: &str) -> Step {
    Step::call(json!({"action": "run", "command": command}))
}

fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let holds = |file: &PathBuf| {
        std::fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    files_under(folder).into_iter().filter(holds).collect()
}
