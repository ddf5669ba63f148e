//! Reads a patch's text into files and hunks.

use marina_engine::base::text::without_bom;

use super::names;
use crate::Error;
use crate::git::Mode;

const FENCE: &str = "```";
const GIT_HEADER: &str = "diff --git ";
/// What `git format-patch` puts before its signature, but for a space that editors strip.
const SIGNATURE: &str = "--";

pub(super) struct FilePatch<'a> {
    pub(super) action: Action,
    pub(super) mode: Option<Mode>,
    pub(super) hunks: Vec<Hunk<'a>>,
}

pub(super) enum Action {
    Create(String),
    Delete(String),
    /// The names differ in a diff against a backup, such as `x.orig`.
    Update {
        old: String,
        new: String,
    },
    Rename {
        from: String,
        to: String,
    },
    Copy {
        from: String,
        to: String,
    },
}

#[derive(Default)]
pub(super) struct Hunk<'a> {
    /// The start and length that the header claims for the old lines.
    pub(super) claimed: Option<(usize, usize)>,
    pub(super) lines: Vec<HunkLine<'a>>,
    pub(super) old_lacks_newline: bool,
    pub(super) new_lacks_newline: bool,
}

#[derive(Clone, Copy)]
pub(super) struct HunkLine<'a> {
    pub(super) sign: Sign,
    pub(super) text: &'a str,
    /// The line ends in CRLF although the patch's own lines do not.
    pub(super) crlf: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Context,
    Removed,
    Added,
}

impl Hunk<'_> {
    /// Whether it only adds lines, and does not say that there are any to add them after.
    pub(super) fn starts_from_nothing(&self) -> bool {
        self.claimed.is_none_or(|(start, _)| start == 0)
            && self.lines.iter().all(|line| line.sign == Sign::Added)
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<FilePatch<'_>>, Error> {
    let lines = without_bom(text).split_terminator('\n');
    let mut lines: Vec<_> =
        lines.map(|line| line.strip_suffix('\r').map_or((line, false), |line| (line, true))).collect();
    // A last line that has lost its ending had that of the line before.
    if let [.., (_, before), (_, last)] = &mut lines[..] {
        *last |= *before && !text.ends_with('\n');
    }
    let mut parser = Parser { lines, at: 0, in_fence: false };
    let mut files = Vec::new();
    while let Some(line) = parser.peek(0) {
        if parser.starts_file(0) {
            files.push(parser.file()?);
        } else if line.starts_with("@@") {
            return Err(
                parser.malformed("starts a hunk for no file. Put `--- a/path` and `+++ b/path` before it")
            );
        } else if is_binary_notice(line) {
            return Err(parser.malformed(BINARY));
        } else {
            parser.in_fence ^= line.starts_with(FENCE);
            parser.at += 1;
        }
    }
    Ok(files)
}

const BINARY: &str = "changes a binary file, which a patch cannot do here. Leave that file out";
const UNMARKED: &str = "is inside a hunk but does not start with a space, `+` or `-`. Add the right one";

struct Parser<'a> {
    /// Each line with whether it ended in CRLF.
    lines: Vec<(&'a str, bool)>,
    at: usize,
    in_fence: bool,
}

/// What the lines before a file's first hunk say. Names keep their prefixes, but for `from` and `to`.
#[derive(Default)]
struct Header {
    old: Option<String>,
    new: Option<String>,
    from: Option<String>,
    to: Option<String>,
    is_copy: bool,
    is_new: bool,
    is_deleted: bool,
    mode: Option<Mode>,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Option<&'a str> {
        self.lines.get(self.at + ahead).map(|line| line.0)
    }

    fn has(&self, ahead: usize, prefix: &str) -> bool {
        self.peek(ahead).is_some_and(|line| line.starts_with(prefix))
    }

    fn has_names(&self, ahead: usize) -> bool {
        self.has(ahead, "--- ") && self.has(ahead + 1, "+++ ")
    }

    fn starts_file(&self, ahead: usize) -> bool {
        self.has(ahead, GIT_HEADER) || self.has_names(ahead)
    }

    fn malformed(&self, problem: &'static str) -> Error {
        Error::MalformedPatch { line: self.at + 1, problem }
    }

    fn file(&mut self) -> Result<FilePatch<'a>, Error> {
        let line = self.at + 1;
        let header = self.header()?;
        let mut hunks = Vec::new();
        while self.reach_hunk()? {
            hunks.push(self.hunk()?);
        }
        let mode = header.mode;
        let problem = match header.action() {
            None => "names no file. Write `--- a/path` and `+++ b/path`",
            Some(Action::Update { .. }) if hunks.is_empty() && mode.is_none() => {
                "names a file but no hunk follows. Start each with `@@`"
            }
            Some(action) => return Ok(FilePatch { action, mode, hunks }),
        };
        Err(Error::MalformedPatch { line, problem })
    }

    fn header(&mut self) -> Result<Header, Error> {
        let mut header = Header::default();
        if let Some(pair) = self.peek(0).and_then(|line| line.strip_prefix(GIT_HEADER)) {
            (header.old, header.new) = names::pair(pair).unzip();
            self.at += 1;
            while self.extended_header(&mut header)? {
                self.at += 1;
            }
        }
        if self.has_names(0) {
            let name = |ahead| names::marked(self.peek(ahead)?.get("--- ".len()..)?);
            let (old, new) = (name(0), name(1));
            header.is_new |= old.is_none();
            header.is_deleted |= new.is_none();
            (header.old, header.new) = (old.or(header.old), new.or(header.new));
            self.at += 2;
        }
        Ok(header)
    }

    /// Takes in the present line if it is one of those that Git puts after `diff --git`.
    fn extended_header(&self, header: &mut Header) -> Result<bool, Error> {
        let line = self.peek(0).unwrap_or_default();
        let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
        if let Some(mode) = after(&["new file mode ", "new mode "]) {
            let problem = "gives a mode that is not a regular file's. Use 100644 or 100755";
            let mode = Mode::parse(mode.trim().as_bytes()).filter(|mode| mode.is_regular());
            header.mode = Some(mode.ok_or_else(|| self.malformed(problem))?);
        } else if let Some(name) = after(&["rename from ", "copy from "]) {
            header.from = Some(names::single(name));
        } else if let Some(name) = after(&["rename to ", "copy to "]) {
            header.to = Some(names::single(name));
        } else if after(&["new file", "deleted file", "old mode ", "index ", "similarity ", "dissimilarity "])
            .is_none()
        {
            return Ok(false);
        }
        header.is_new |= line.starts_with("new file");
        header.is_deleted |= line.starts_with("deleted file");
        header.is_copy |= line.starts_with("copy ");
        Ok(true)
    }

    /// Moves to this file's next hunk, if it has one. Prose is passed over, but never a line that
    /// looks like a change, because dropping that would apply half of what was meant.
    fn reach_hunk(&mut self) -> Result<bool, Error> {
        let gap = self.at;
        while let Some(line) = self.peek(0) {
            if line.starts_with("@@") {
                return Ok(true);
            } else if self.starts_file(0) || self.has_signature() || self.closes_fence() {
                break;
            } else if is_binary_notice(line) {
                return Err(self.malformed(BINARY));
            } else if line.starts_with(['+', '-']) {
                let problem = if gap == self.at {
                    "changes a line outside a hunk. Put `@@` before it"
                } else {
                    UNMARKED
                };
                return Err(Error::MalformedPatch { line: gap + 1, problem });
            }
            self.at += 1;
        }
        Ok(false)
    }

    /// A signature is followed by Git's version, and a removed `- ` by more of the hunk.
    fn has_signature(&self) -> bool {
        self.peek(0).map(str::trim_end) == Some(SIGNATURE)
            && self.peek(1).is_some_and(|line| line.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// In a patch to Markdown, a fence can also be a context line that lost its space. The real one
    /// is the last, apart from the one that opens the next file's block.
    fn closes_fence(&self) -> bool {
        if !self.in_fence || !self.has(0, FENCE) {
            return false;
        }
        let rest = (1..).take_while(|&ahead| self.peek(ahead).is_some() && !self.starts_file(ahead)).count();
        let fences: Vec<_> = (1..=rest).filter(|&ahead| self.has(ahead, FENCE)).collect();
        if self.starts_file(rest + 1) { fences == [rest] } else { fences.is_empty() }
    }

    fn hunk(&mut self) -> Result<Hunk<'a>, Error> {
        let (header, patch_is_crlf) = self.lines[self.at];
        let header_line = self.at + 1;
        let (claimed, claimed_new) = (range(header, '-'), range(header, '+'));
        let mut hunk = Hunk { claimed, ..Hunk::default() };
        let (mut old_count, mut new_count, mut trailing_blanks) = (0, 0, 0);
        self.at += 1;
        while let Some(&(line, crlf)) = self.lines.get(self.at) {
            // Removing `-- x` and adding `++ y` looks just like a file's header, unless the counts tell.
            let completes_hunk = claimed
                .zip(claimed_new)
                .is_some_and(|(old, new)| (old.1, new.1) == (old_count + 1, new_count + 1));
            let names_next_file = self.has_names(0)
                && (self.has(0, "--- a/") || self.has(1, "+++ b/") || self.has(2, "@@") && !completes_hunk);
            if names_next_file || self.has_signature() {
                break;
            }
            let mut rest = line.chars();
            let sign = match rest.next() {
                None | Some(' ') => Sign::Context,
                Some('-') => Sign::Removed,
                Some('+') => Sign::Added,
                Some('\\') if line.starts_with("\\ ") => {
                    let last = hunk.lines.last().map(|line| line.sign);
                    hunk.old_lacks_newline |= matches!(last, Some(Sign::Context | Sign::Removed));
                    hunk.new_lacks_newline |= matches!(last, Some(Sign::Context | Sign::Added));
                    trailing_blanks = 0;
                    self.at += 1;
                    continue;
                }
                Some(_) => break,
            };
            hunk.lines.push(HunkLine { sign, text: rest.as_str(), crlf: crlf && !patch_is_crlf });
            hunk.new_lacks_newline &= sign != Sign::Added;
            old_count += usize::from(sign != Sign::Added);
            new_count += usize::from(sign != Sign::Removed);
            trailing_blanks = if line.is_empty() { trailing_blanks + 1 } else { 0 };
            self.at += 1;
        }
        // These may only be spacing before what follows, and a hunk is safe with less context.
        hunk.lines.truncate(hunk.lines.len() - trailing_blanks);
        if hunk.lines.is_empty() {
            return Err(match self.peek(0) {
                Some(line) if !line.starts_with("@@") && !self.starts_file(0) => self.malformed(UNMARKED),
                _ => Error::MalformedPatch {
                    line: header_line,
                    problem: "starts an empty hunk. Fill or remove it",
                },
            });
        }
        Ok(hunk)
    }
}

impl Header {
    fn action(self) -> Option<Action> {
        if let (Some(from), Some(to)) = (self.from, self.to) {
            return Some(if self.is_copy { Action::Copy { from, to } } else { Action::Rename { from, to } });
        }
        let alone = |name: &str| {
            name.strip_prefix("a/").or_else(|| name.strip_prefix("b/")).unwrap_or(name).to_owned()
        };
        let (old, new) = match (&self.old, &self.new) {
            (Some(old), Some(new)) => match names::unprefixed(old, new) {
                Some((old, new)) if old != new && !self.is_new && !self.is_deleted => {
                    return Some(Action::Rename { from: old.into(), to: new.into() });
                }
                Some((old, new)) => (old.into(), new.into()),
                None => (old.clone(), new.clone()),
            },
            (Some(name), None) | (None, Some(name)) => (alone(name), alone(name)),
            (None, None) => return None,
        };
        match (self.is_new, self.is_deleted) {
            _ if old.is_empty() || new.is_empty() => None,
            (true, true) => None,
            (true, false) => Some(Action::Create(new)),
            (false, true) => Some(Action::Delete(old)),
            (false, false) => Some(Action::Update { old, new }),
        }
    }
}

/// The start and length after `sign` in `@@ -1,2 +3,4 @@`.
fn range(header: &str, sign: char) -> Option<(usize, usize)> {
    let numbers = header.split("@@").nth(1)?.split_whitespace().find_map(|word| word.strip_prefix(sign))?;
    let (start, count) = numbers.split_once(',').unwrap_or((numbers, "1"));
    Some((start.parse().ok()?, count.parse().ok()?))
}

fn is_binary_notice(line: &str) -> bool {
    line == "GIT binary patch" || line.starts_with("Binary files ") && line.ends_with(" differ")
}
