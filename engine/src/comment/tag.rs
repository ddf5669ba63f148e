//! Whether a comment calls on Marina.

const TAG: &str = "@marina";

/// A tag that is quoted, by `>`, a fence or backticks, is only spoken of.
pub fn has_tag(text: &str) -> bool {
    let mut fence: Option<String> = None;
    text.lines().map(str::trim_start).any(|line| {
        let runs = ['`', '~'].map(|sign| line.chars().take_while(|c| *c == sign).collect::<String>());
        let mark = runs.into_iter().find(|run| run.len() >= 3);
        match (&fence, mark) {
            (Some(open), Some(mark)) if mark.starts_with(open) => fence = None,
            (None, Some(mark)) => fence = Some(mark),
            (Some(_), _) => {}
            (None, None) => {
                return !line.starts_with('>') && names_marina(&without_code(line));
            }
        }
        false
    })
}

/// A backtick that nothing closes is an ordinary character.
fn without_code(line: &str) -> String {
    let Some((before, rest)) = line.split_once('`') else { return line.to_owned() };
    match rest.trim_start_matches('`').split_once('`') {
        Some((_, after)) => format!("{before} {}", without_code(after.trim_start_matches('`'))),
        None => line.to_owned(),
    }
}

/// An address such as `me@marina.example`, or a package such as `@marina/sdk`, is no tag.
fn names_marina(prose: &str) -> bool {
    let words = prose.split(|c: char| !c.is_alphanumeric() && !"@/._-".contains(c));
    words.map(|word| word.trim_matches(['.', '_', '-'])).any(|word| word.eq_ignore_ascii_case(TAG))
}
