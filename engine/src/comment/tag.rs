//! Whether a comment calls on Marina.

const TAG: &str = "@marina";

/// A tag that is quoted, by `>`, a fence or backticks, is only spoken of.
pub fn has_tag(text: &str) -> bool {
    let mut fence: Option<String> = None;
    text.lines().map(str::trim_start).any(|line| {
        let mark = ['`', '~']
            .map(|sign| line.chars().take_while(|c| *c == sign).collect::<String>())
            .into_iter()
            .find(|run| run.len() >= 3);
        match (&fence, mark) {
            (Some(open), Some(mark)) if mark.starts_with(open) => fence = None,
            (None, Some(mark)) => fence = Some(mark),
            (Some(_), _) => {}
            (None, None) => {
                let prose = line.split('`').filter(|part| !part.is_empty());
                let is_in_code_first = usize::from(line.starts_with('`'));
                return !line.starts_with('>') && prose.skip(is_in_code_first).step_by(2).any(names_marina);
            }
        }
        false
    })
}

/// An address such as `me@marina.example`, or a package such as `@marina/sdk`, is no tag.
fn names_marina(prose: &str) -> bool {
    let words = prose.split(|c: char| !c.is_alphanumeric() && !"@/._-".contains(c));
    words.map(|word| word.trim_matches(['.', '_', '-'])).any(|word| word.eq_ignore_ascii_case(TAG))
}
