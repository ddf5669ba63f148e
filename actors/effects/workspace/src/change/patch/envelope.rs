//! Reads the `*** Begin Patch` form, which OpenAI's models are trained to write.

use super::parse::{Action, FilePatch, Hunk, HunkLine, Sign};
use crate::Error;

/// `None` for a text in another form.
pub(super) fn parse(text: &str) -> Option<Result<Vec<FilePatch<'_>>, Error>> {
    let mut lines = text.lines().zip(1..).skip_while(|(line, _)| line.is_empty() || line.starts_with("```"));
    lines.next().filter(|(line, _)| line.trim() == "*** Begin Patch")?;
    let mut files = Vec::new();
    let read =
        lines.take_while(|(line, _)| line.trim_end() != "*** End Patch").try_for_each(|(line, number)| {
            add(&mut files, line).ok_or(Error::MalformedPatch {
                line: number,
                problem: "is neither a file's header nor a line that starts with a space, `+`, `-` or `@@`",
            })
        });
    files.iter_mut().for_each(|file| file.hunks.retain(|hunk| !hunk.lines.is_empty()));
    Some(read.map(|()| files))
}

fn add<'a>(files: &mut Vec<FilePatch<'a>>, line: &'a str) -> Option<()> {
    let header = line.strip_prefix("*** ").and_then(|rest| rest.split_once(": "));
    let Some((kind, name)) = header.map(|(kind, name)| (kind, name.trim().to_owned())) else {
        return add_to_hunk(&mut files.last_mut()?.hunks, line);
    };
    let action = match kind {
        "Add File" => Action::Create(name),
        "Delete File" => Action::Delete(name),
        "Update File" => Action::Update { old: name.clone(), new: name },
        "Move to" => match files.pop()?.action {
            Action::Update { old, .. } => Action::Rename { from: old, to: name },
            _ => return None,
        },
        _ => return None,
    };
    files.push(FilePatch { action, mode: None, hunks: vec![Hunk::default()] });
    Some(())
}

fn add_to_hunk<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> Option<()> {
    if line.starts_with("@@") || line == "*** End of File" {
        hunks.push(Hunk::default());
        return Some(());
    }
    let (sign, text) = match line.split_at_checked(1) {
        Some(("+", text)) => (Sign::Added, text),
        Some(("-", text)) => (Sign::Removed, text),
        Some((" ", text)) => (Sign::Context, text),
        _ if line.is_empty() => (Sign::Context, line),
        _ => return None,
    };
    hunks.last_mut()?.lines.push(HunkLine { sign, text, crlf: false });
    Some(())
}
