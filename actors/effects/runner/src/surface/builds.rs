//! Makefiles and CMake's lists, which say both how the source is built and how it is tested.
//!
//! Suppose a change adds `tax.c` to a library. The old tests must be built with it, or they would fail to link
//! and seem to have been weakened. So what only builds source goes with the source, and every other statement
//! goes with the tests.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Parted, Version};
use crate::project::files;
use crate::project::makefile::{self, Line};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BuildFile {
    Make,
    Cmake,
}

struct Statement<'a> {
    text: &'a str,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Builds,
    /// The statement opens a conditional (1), divides one (0) or closes one (-1).
    Control(i32),
    Other,
}

impl BuildFile {
    pub(super) fn named(name: &str) -> Option<Self> {
        if makefile::is_makefile(name) {
            Some(Self::Make)
        } else {
            (name == "CMakeLists.txt" || files::has_extension(name, &["cmake"])).then_some(Self::Cmake)
        }
    }

    pub(super) fn part(self, old: &[u8], new: &[u8]) -> Option<Parted> {
        let (Ok(old), Ok(new)) = (str::from_utf8(old), str::from_utf8(new)) else {
            return Some(Parted::whole(true));
        };
        let (kept, early) = (self.graft(new, old), self.graft(old, new));
        let version = |text: String| match () {
            () if text.trim_end() == old.trim_end() => Version::Old,
            () if text.trim_end() == new.trim_end() => Version::New,
            () => Version::Mixed(text.into_bytes()),
        };
        let kept = version(kept);
        (kept != Version::New).then(|| Parted { is_configuration: true, kept, early: version(early) })
    }

    /// `base` as far as it builds source, and otherwise `donor`.
    fn graft(self, base: &str, donor: &str) -> String {
        let (base, donor) = (self.statements(base), self.statements(donor));
        let keys = |statements: &[Statement<'_>]| statements.iter().map(Statement::key).collect::<Vec<_>>();
        let mut text = String::new();
        let mut push = |statement: &str| {
            text += statement;
            text += if statement.ends_with('\n') { "" } else { "\n" };
        };
        for change in capture_diff_slices(Algorithm::Myers, &keys(&base), &keys(&donor)) {
            let (tag, own, given) = change.as_tag_tuple();
            let (own, given) = (&base[own], &donor[given]);
            if tag == DiffTag::Equal {
                own.iter().zip(given).for_each(|(own, given)| push(&with_test_files(own.text, given.text)));
            } else {
                own.iter()
                    .filter(|it| it.kind == Kind::Builds || only_build(own))
                    .for_each(|it| push(it.text));
                given
                    .iter()
                    .filter(|it| it.kind != Kind::Builds && !only_build(given))
                    .for_each(|it| push(it.text));
            }
        }
        text
    }

    fn statements(self, text: &str) -> Vec<Statement<'_>> {
        let mut statements = if self == Self::Make { of_make(text) } else { of_cmake(text) };
        statements.retain(|statement| !statement.text.is_empty());
        statements
    }
}

impl Statement<'_> {
    /// What stays the same when files come and go in it.
    fn key(&self) -> String {
        let words = words(self.text).filter(|word| !is_file(word) && *word != "\\");
        words.collect::<Vec<_>>().join(" ")
    }
}

/// Whether statements that came or went together only build source, under whole conditionals.
fn only_build(statements: &[Statement<'_>]) -> bool {
    let depth = statements.iter().try_fold(0, |depth, statement| match statement.kind {
        Kind::Builds => Some(depth),
        Kind::Control(step) => Some(depth + step).filter(|after| *after >= 0 && (depth > 0 || step > 0)),
        Kind::Other => None,
    });
    depth == Some(0)
}

fn of_make<'a>(text: &'a str) -> Vec<Statement<'a>> {
    let lines: Vec<(&str, Line<'_>)> = makefile::lines(text).collect();
    let is_setting = pattern!(
        r"^(\w*_)?((C|CXX|CPP|LD)FLAGS|\w*(LIBS|SRCS?|SOURCES|OBJS?|OBJECTS|HEADERS|HDRS|INCLUDES?|DEPS))$"
    );
    let mut in_build_rule = false;
    let statement = |(at, (text, line)): (usize, &(&'a str, Line<'a>))| {
        let builds = match line {
            Line::Blank => true,
            Line::Assignment { name, .. } => is_setting.is_match(name) && !is_about_tests(text),
            Line::Header { targets, recipe, .. } => {
                let following = lines[at + 1..].iter().map_while(|(_, line)| match line {
                    Line::Recipe(recipe) => Some(*recipe),
                    Line::Blank => Some(""),
                    _ => None,
                });
                let recipes: Vec<&str> = following.chain([*recipe]).filter(|it| !it.is_empty()).collect();
                in_build_rule = !is_about_tests(text)
                    && !targets.starts_with('.')
                    && (!recipes.is_empty() || words(targets).all(is_file))
                    && recipes.iter().all(|recipe| makefile::only_builds(recipe) && !is_about_tests(recipe));
                in_build_rule
            }
            Line::Recipe(_) => in_build_rule,
            Line::Include(_) | Line::Other => false,
        };
        Statement { text, kind: if builds { Kind::Builds } else { control(text) } }
    };
    lines.iter().enumerate().map(statement).collect()
}

fn of_cmake(text: &str) -> Vec<Statement<'_>> {
    let builds = pattern!(
        r"(?xi)^\s*(
            add_(library|executable|subdirectory|definitions|compile_\w+|link_options) | target_\w+ | find_\w+ | pkg_\w+
            | (include|link)_\w+ | configure_file | set_target_properties | project | install
            | (set|list|file) \s*\( [^)]* (SRCS?|SOURCES|HEADERS|HDRS|LIBS|FILES)
        )\b"
    );
    let (mut statements, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let ends = pattern!(r#"(?s)"(?:\\.|[^"\\])*"|#[^\n]*|[()\n]"#).find_iter(text).filter_map(|token| {
        match token.as_str() {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            "\n" if depth == 0 => return Some(token.end()),
            _ => {}
        }
        None
    });
    for end in ends.chain([text.len()]) {
        let text = text.get(std::mem::replace(&mut start, end)..end).unwrap_or_default();
        let is_blank = text.trim().is_empty() || text.trim_start().starts_with('#') && !text.contains("#[");
        let only_builds = is_blank || builds.is_match(text) && !is_about_tests(text);
        statements.push(Statement { text, kind: if only_builds { Kind::Builds } else { control(text) } });
    }
    statements
}

fn control(text: &str) -> Kind {
    let word = pattern!(r"(?i)^\s*(?:(if|ifn?eq|ifn?def)|(else|elseif)|(endif))\b").captures(text);
    let step = word.and_then(|word| word.iter().skip(1).position(|group| group.is_some()));
    step.map_or(Kind::Other, |step| Kind::Control([1, 0, -1][step]))
}

/// `own` with the test files that `given` names in place of its own.
fn with_test_files(own: &str, given: &str) -> String {
    let is_test_file = |word: &&str| is_file(word) && is_about_tests(word);
    let added: String = words(given)
        .filter(is_test_file)
        .filter(|word| !words(own).any(|it| it == *word))
        .flat_map(|word| [" ", word])
        .collect();
    let spans = || word_pattern().find_iter(own);
    let last = spans()
        .filter(|word| is_file(word.as_str()))
        .last()
        .or(spans().filter(|word| word.as_str() != ")").last())
        .map(|word| word.end());
    let (mut text, mut done) = (String::new(), 0);
    for word in spans() {
        let is_gone = is_test_file(&word.as_str()) && !words(given).any(|it| it == word.as_str());
        text += own.get(done..if is_gone { word.start() } else { word.end() }).unwrap_or_default();
        text += if Some(word.end()) == last { &added } else { "" };
        done = word.end();
    }
    text + own.get(done..).unwrap_or_default()
}

fn word_pattern() -> &'static regex::Regex {
    pattern!(r"(?:\$\([^()\s]*\)|[^\s():;])+|[():;]")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    word_pattern().find_iter(text).map(|word| word.as_str())
}

/// A source, an object or a library, or a place where those are found.
fn is_file(word: &str) -> bool {
    pattern!(r#"\.(c|cc|cpp|cxx|h|hh|hpp|m|s|S|f|f90|o|a|so)"?$|^-[lIL].|^-pthread$"#).is_match(word)
}

/// `NDEBUG` turns assertions off.
fn is_about_tests(text: &str) -> bool {
    pattern!(r"(?i)(^|[^aeno])test|(^|[^a-z])(check|spec)s?([^a-z]|$)|NDEBUG").is_match(text)
}
