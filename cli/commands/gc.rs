//! `marina gc`: frees what nobody needs any more, and says what that was.

use marina_actors::real::{self, Freed};
use marina_engine::base::text::count;
use marina_engine::verb::wording::Tone;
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
        let cache = |(folder, bytes): &(String, u64)| json!({"folder": folder, "bytes": bytes});
        let caches: Vec<_> = vanished_folders.iter().map(cache).collect();
        let checkpoints = json!({"expired": checkpoints, "bytes": checkpoint_bytes});
        Screen::stdout().json(&json!({"checkpoints": checkpoints, "caches": caches, "troubles": troubles}));
    } else {
        let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
        let (mut out, expired) = (Screen::stdout(), count(checkpoints, "expired checkpoint"));
        out.say(Tone::Plain, format!("Freed {expired}: {}", megabytes(checkpoint_bytes)));
        for (folder, bytes) in vanished_folders {
            let size = megabytes(bytes);
            out.say(Tone::Plain, format!("Freed the caches of {folder}, which is gone: {size}"));
        }
        Screen::stderr().say(Tone::Warning, troubles.join("\n"));
    }
    Ok(if troubles.is_empty() { 0 } else { crate::EXIT_FAILED })
}
