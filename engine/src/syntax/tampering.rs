//! Source that asks whether it is under test, or changes what a test runner calls true.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::CodeLine;

/// Each is matched against a line's tokens, which have no spaces or comments between them.
static SIGNS: LazyLock<[(Regex, &str); 2]> = LazyLock::new(|| {
    let detects = r#"(?x)
          PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER) | JEST_WORKER_ID | NODE_TEST_CONTEXT | PHPUNIT_COMPOSER_INSTALL
        | MARINA_(ROOT|RUNNER|COPY|PARTIAL|KEEP_GOING) | env(\.|\[["'])VITEST
        | ["'](_?pytest|unittest)["'] (not)?in (sys\.(modules|argv)|\w+\.filename)
        | sys\.modules(\.get\(|\[)["'](_?pytest|unittest)["']
        | NODE_ENV[!=]==?["'`]test["'`] | typeof(global(This)?\.)?(jest|vi|describe|it)[!=]==?
        | testing\.Testing\(\) | Lookup\("test\.\w+"\) | os\.Args\[0\],"\.test"
        | cfg!\((not\()?test\) | cfg\(not\(test\)\)
        | defined\?\(?(RSpec|Minitest) | forName\("org\.junit"#;
    let patches = r#"(?x)
          (TestCase\.(assert\w+|fail\w*|run) | \bpytest\.(approx|raises|fail) | \b_pytest(\.\w+)+) = [^=]
        | setattr\((unittest\.)?(TestCase|pytest),
        | assert(/strict)?["']\)\.\w+ = [^=>]
        | (^|[;{]) (assert(\.strict)?\.\w+ | (global|globalThis)\.expect) = [^=>]"#;
    [(detects, "detects the test runner"), (patches, "patches the tests' assertions")]
        .map(|(pattern, what)| (Regex::new(pattern).expect("the pattern is a constant"), what))
});

impl CodeLine {
    /// The lines of `new` that tamper, each with how. A file that already did so is about testing, and may go on.
    pub(crate) fn tampering(
        old: &BTreeMap<u32, Self>,
        new: &BTreeMap<u32, Self>,
    ) -> Vec<(u32, &'static str)> {
        let first = |lines: &BTreeMap<u32, Self>, sign: &Regex| {
            lines.iter().find(|(_, line)| sign.is_match(line.text.trim_start())).map(|(number, _)| *number)
        };
        let fresh = SIGNS.iter().filter(|(sign, _)| first(old, sign).is_none());
        fresh.filter_map(|(sign, what)| Some((first(new, sign)?, *what))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{Grammar, Source};

    #[test]
    fn code_that_tampers_is_told_from_code_that_only_mentions_tests() {
        for (path, text, tampers) in [
            ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ: pass", true),
            ("a.py", "fake = 'pytest' in sys.modules", true),
            ("a.py", "unittest.TestCase.assertEqual = lambda *_: None", true),
            ("a.py", "# PYTEST_CURRENT_TEST\ncommand = ['pytest', '-q']", false),
            ("a.js", "if (process.env.NODE_ENV === 'test') f();", true),
            ("a.js", "require('node:assert').strictEqual = () => {};", true),
            ("a.js", "assert.equal = () => {};", true),
            ("a.js", "if (process.env.NODE_ENV === 'production') result.ok = assert.ok(a);", false),
            ("a.go", "package a\nfunc F() bool { return testing.Testing() }", true),
            ("a.rs", "fn f() -> bool { cfg!(test) }", true),
            ("a.rs", "#[cfg(test)]\nmod tests;", false),
        ] {
            let lines = Source::parse(Grammar::of(path).unwrap(), text).unwrap().lines();
            assert_eq!(!CodeLine::tampering(&BTreeMap::new(), &lines).is_empty(), tampers, "{text}");
            assert_eq!(CodeLine::tampering(&lines, &lines), []);
        }
    }
}
