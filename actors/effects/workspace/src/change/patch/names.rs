//! The file names in a patch's headers.

const NO_FILE: &str = "/dev/null";

/// The name on a `---` or `+++` line, or `None` for no file. A tab starts the timestamp.
pub(super) fn marked(text: &str) -> Option<String> {
    Some(single(text.split('\t').next().unwrap_or(text))).filter(|name| name != NO_FILE)
}

/// A name that fills the rest of its line.
pub(super) fn single(text: &str) -> String {
    unquote(text.trim()).map_or_else(|| text.trim().into(), |(name, _)| name)
}

/// The two names after `diff --git`. Unquoted names may hold spaces, so where they part is a guess,
/// which later header lines overrule.
pub(super) fn pair(text: &str) -> Option<(String, String)> {
    let text = text.trim();
    if let Some((old, rest)) = unquote(text) {
        return Some((old, single(rest)));
    }
    let splits =
        || text.match_indices(' ').map(|(at, _)| text.split_at(at)).map(|(old, new)| (old, new.trim_start()));
    let (old, new) = splits()
        .find(|&(old, new)| old == new || same_but_for_prefix(old, new).is_some())
        .or_else(|| splits().find(|(_, new)| new.starts_with("b/") || new.starts_with('"')))
        .or_else(|| splits().next())?;
    Some((old.into(), single(new)))
}

/// Both names without their `a/` and `b/`, or a like pair such as `old/` and `new/`, if they have one.
pub(super) fn unprefixed<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    old.strip_prefix("a/")
        .zip(new.strip_prefix("b/"))
        .or_else(|| same_but_for_prefix(old, new).map(|name| (name, name)))
}

fn same_but_for_prefix<'a>(old: &'a str, new: &str) -> Option<&'a str> {
    let ((old_prefix, old), (new_prefix, new)) = (old.split_once('/')?, new.split_once('/')?);
    (old == new && old_prefix != new_prefix).then_some(old)
}

/// Reads a name in Git's C-style quotes, and returns it with what follows.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut rest = text.strip_prefix('"')?.chars();
    let mut name = Vec::new();
    loop {
        match rest.next()? {
            '"' => return Some((String::from_utf8(name).ok()?, rest.as_str())),
            '\\' => name.push(match rest.next()? {
                'a' => 0x07,
                'b' => 0x08,
                't' => b'\t',
                'n' => b'\n',
                'v' => 0x0B,
                'f' => 0x0C,
                'r' => b'\r',
                '"' => b'"',
                '\\' => b'\\',
                digit => {
                    u8::from_str_radix(&String::from_iter([digit, rest.next()?, rest.next()?]), 8).ok()?
                }
            }),
            other => name.extend(other.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
}
