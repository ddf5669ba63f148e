//! Marina's documents as Markdown, which is what editors render.

use marina_engine::base::text::sanitize;
use marina_engine::verb::wording::{Document, Tone};

/// Only prose is left to be rendered. The rest quotes files and output, where `*` and `<` mean themselves.
pub(super) fn of(document: &Document) -> String {
    let mut runs: Vec<(Option<&str>, String)> = Vec::new();
    for (tone, text) in &document.blocks {
        let language = match tone {
            Tone::Prose => None,
            Tone::Diff => Some("diff"),
            _ => Some("text"),
        };
        let text = sanitize(text.trim_end_matches('\n'));
        match runs.last_mut() {
            Some((last, run)) if *last == language => *run += &format!("\n{text}"),
            _ => runs.push((language, text.to_string())),
        }
    }
    let render = |(language, text): (Option<&str>, String)| match language {
        Some(language) => fenced(language, &text),
        None => text,
    };
    runs.into_iter().map(render).collect::<Vec<_>>().join("\n\n")
}

/// In a fence that nothing inside can close.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}
