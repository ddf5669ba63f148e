//! Exchanges the tests that live inside a source file: Rust's tests, and Python's doctests.

use std::ops::Range;

use marina_engine::syntax::doctests;

use super::outline::Outline;
use super::{Parted, Version};

pub(super) fn part(old: Option<&[u8]>, new: Option<&[u8]>) -> Option<Parted> {
    let parted = |kept, early| Some(Parted { is_configuration: false, kept, early });
    let [before, after] = [old, new].map(|bytes| Outline::of(bytes.unwrap_or_default()));
    let (Some(before), Some(after)) = (before, after) else {
        // Tests that cannot be found cannot be exchanged, but running them shows which are gone.
        let may_test = |bytes| pattern!(r"test\s*[\])]|```").is_match(&String::from_utf8_lossy(bytes));
        return [old, new].into_iter().flatten().any(may_test).then(|| parted(Version::New, Version::Old))?;
    };
    if before.is_only_for_tests && (new.is_none() || after.is_only_for_tests)
        || old.is_none() && after.is_only_for_tests
    {
        return Some(Parted::whole(false));
    }
    let tests = |outline: &Outline<'_>| {
        let mut tests: Vec<_> =
            outline.tests.iter().map(|it| (it.scope.clone(), it.tokens.clone())).collect();
        tests.sort();
        tests
    };
    let examples = |outline: &Outline<'_>| {
        let mut examples: Vec<String> =
            outline.docs.values().flat_map(|docs| docs.examples.clone()).collect();
        examples.sort();
        examples
    };
    let hides_module = before.modules.iter().any(|(path, module)| match after.modules.get(path) {
        Some(now) => now.conditions != module.conditions && !now.conditions.is_empty(),
        None => module.is_file,
    });
    if tests(&before) == tests(&after) && examples(&before) == examples(&after) && !hides_module {
        return None;
    }
    // A file with tests at its top may be the body of a `#[cfg(test)] mod`, which is exchanged too.
    let kept = match new {
        Some(_) => graft(&after, &before).unwrap_or(Version::New),
        None if before.has_bare_tests => Version::Old,
        None => Version::New,
    };
    let early = match old {
        Some(_) => graft(&before, &after).unwrap_or(Version::Old),
        None if after.has_bare_tests => Version::New,
        None => Version::Old,
    };
    parted(kept, early)
}

pub(super) fn part_doctests(old: &str, new: &str) -> Option<Parted> {
    if !alters_examples(old, new) {
        return None;
    }
    let [kept, early] = [doctests::exchange(new, old)?, doctests::exchange(old, new)?];
    Some(Parted {
        is_configuration: false,
        kept: Version::Mixed(kept.into()),
        early: Version::Mixed(early.into()),
    })
}

/// Examples that are only added cannot weaken any.
pub(super) fn alters_examples(old: &str, new: &str) -> bool {
    let mut now = doctests::examples(new).into_iter();
    !doctests::examples(old).into_iter().all(|line| now.any(|own| own == line))
}

/// `base` with the tests of `donor` in place of its own. `None` if that changes nothing.
fn graft(base: &Outline<'_>, donor: &Outline<'_>) -> Option<Version> {
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    let is_same = base.tests.len() == donor.tests.len()
        && base.tests.iter().zip(&donor.tests).all(|(a, b)| (&a.scope, &a.tokens) == (&b.scope, &b.tokens));
    if !is_same {
        edits.extend(base.tests.iter().map(|test| (test.range.clone(), String::new())));
        for test in &donor.tests {
            let Some(body) = base.scopes.get(&test.scope) else { continue };
            // A macro must come before its uses, and a test after the macros that it uses.
            let at = if test.defines_macros { body.start } else { body.end };
            edits.push((at..at, format!("\n{}\n", donor.text.get(test.range.clone())?)));
        }
    }
    for (item, own) in &base.docs {
        let Some(given) = donor.docs.get(item).filter(|given| given.examples != own.examples) else {
            continue;
        };
        let lines = given.ranges.iter().filter_map(|range| donor.text.get(range.clone()));
        edits.push((own.at..own.at, lines.flat_map(|line| [line, "\n"]).collect()));
        edits.extend(own.ranges.iter().map(|range| (range.clone(), String::new())));
    }
    if edits.is_empty() {
        return None;
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut text, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        text += base.text.get(done..range.start.max(done))?;
        text += &replacement;
        done = range.end.max(done);
    }
    text += base.text.get(done..)?;
    Some(Version::Mixed(text.into_bytes()))
}
