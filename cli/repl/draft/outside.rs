//! What other programs put into a draft: the user's editor, and an image from the clipboard.

use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use marina_engine::agents::transcript::Image;
use marina_engine::base::limits;
use marina_engine::base::text::decode;
use tempfile::TempPath;

/// Each prints the clipboard's image as PNG: under Wayland, X11 and macOS.
const CLIPBOARDS: [&[&str]; 3] = [
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    &["pngpaste", "-"],
];

/// The draft as the editor leaves it. The terminal is the editor's meanwhile.
pub(in crate::repl) fn edited(draft: &str) -> io::Result<String> {
    let named = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
    let editor = named.into_iter().find(|editor| !editor.trim().is_empty()).unwrap_or("vi".to_owned());
    let file = keep(draft.as_bytes(), ".md")?;
    // The variable may hold arguments, as in `code --wait`.
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(&file);
    let status = shell.env("PATH", marina_process::trusted_path()).status()?;
    if !status.success() {
        return Err(io::Error::other(format!("{editor} ended with {status}")));
    }
    Ok(decode(&std::fs::read(&file)?).trim_end().to_owned())
}

/// A file that lasts until it is dropped.
pub(in crate::repl) fn clipboard_image() -> io::Result<TempPath> {
    let image = CLIPBOARDS.into_iter().find_map(|words| {
        let command = marina_process::Command::new(words[0])
            .trusted()
            .args(&words[1..])
            .time_limit(Duration::from_secs(2));
        Image::of(
            command
                .output_limit(limits::IMAGE_BYTES as usize)
                .capture()
                .ok()
                .filter(|ran| ran.ending.success())?
                .stdout,
        )
    });
    let none =
        "wl-paste, xclip and pngpaste found no image of up to 5 MiB in the clipboard. Give its path instead";
    keep(&image.ok_or_else(|| io::Error::other(none))?.bytes, ".png")
}

fn keep(bytes: &[u8], suffix: &str) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new().prefix("marina-").suffix(suffix).tempfile()?;
    file.write_all(bytes).map(|()| file.into_temp_path())
}
