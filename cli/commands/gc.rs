//! `marina gc`: frees what nobody needs any more, and says what that was.

use marina_actors::real::{self, Freed};
use marina_engine::base::text::count;
use marina_engine::verb::wording::{Document, Tone};
use serde_json::json;

use crate::process::error::Error;
use crate::process::home;
use crate::screen::Screen;

pub(crate) fn run(as_json: bool) -> Result<u8, Error> {
    let home = home::dir()?;
    let worlds = [home::projects(&home), vec![home.join("world")]].concat();
    let Freed { checkpoints, checkpoint_bytes, vanished_folders, troubles } =
        real::collect_garbage(&home, &worlds);
    if as_json {
        let caches: Vec<_> = vanished_folders
            .iter()
            .map(|(folder, bytes)| json!({"folder": folder, "bytes": bytes}))
            .collect();
        let checkpoints = json!({"expired": checkpoints, "bytes": checkpoint_bytes});
        Screen::stdout().json(&json!({"checkpoints": checkpoints, "caches": caches, "troubles": troubles}));
    } else {
        let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
        let mut report = Document::of(
            Tone::Plain,
            format!("Freed {}: {}", count(checkpoints, "expired checkpoint"), megabytes(checkpoint_bytes)),
        );
        for (folder, bytes) in &vanished_folders {
            report.push(
                Tone::Plain,
                format!("Freed the caches of {folder}, which is gone: {}", megabytes(*bytes)),
            );
        }
        Screen::stdout().show(&report);
        Screen::stderr().show(&Document::of(Tone::Warning, troubles.join("\n")));
    }
    Ok(if troubles.is_empty() { 0 } else { crate::EXIT_FAILED })
}
