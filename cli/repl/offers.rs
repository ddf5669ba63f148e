//! What this machine has that could do a task, for someone who has set up no model.

use marina_engine::verb::wording::{Document, Tone};

use crate::config;

const AGENTS: [(&str, &str); 3] = [("claude", "Claude Code"), ("codex", "Codex"), ("pi", "pi")];
const OFFERED_MODELS: usize = 3;

pub(super) async fn offers() -> Document {
    let local = match config::models() {
        Ok(models) => models.local().await,
        Err(_) => Vec::new(),
    };
    let models = local
        .into_iter()
        .take(OFFERED_MODELS)
        .map(|model| (format!("/model {model}"), "A server on this machine has it".to_owned()));
    let installed = AGENTS.into_iter().filter(|(program, _)| which::which(program).is_ok());
    let agents = installed.map(|(program, name)| {
        (format!("/use {program}"), format!("{name} is installed; Marina can check its work"))
    });
    let init = ("marina init".to_owned(), "In your shell: choose a provider, and store its key".to_owned());
    let rows = models.chain(agents).chain([init]).map(|(command, help)| format!("  {command:<28} {help}\n"));
    Document::of(Tone::Warning, "No model is set up yet. On this machine you can:")
        .and(Tone::Plain, rows.collect::<String>())
}
