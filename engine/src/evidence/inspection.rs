//! Reads a change to the source: where to watch the tests, and what their coverage then says of it.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::Edit;
use super::findings::{ChangeOf, Finding, Flaw, Reached};
use crate::project::coverage::{Coverage, Watched};
use crate::syntax::{self, Changed, CodeLine, Condition, Function, Grammar, Mutant, Point, Source};

/// Source in a language that has no grammar here. A report of coverage can still tell of its lines.
const OTHER_SOURCE: &str = "cc cpp cxx hh hpp cs fs swift kt kts scala m mm dart ex exs erl hs ml clj lua pl pm r jl zig \
    sh bash vue svelte pyx";
const DOCS: [&str; 6] = ["md", "markdown", "mdx", "rst", "adoc", "rdoc"];
const DOC_NAMES: [&str; 8] =
    ["README", "LICENSE", "LICENCE", "CHANGE", "NEWS", "AUTHORS", "NOTICE", "HISTORY"];

#[derive(Debug, Default)]
pub struct Inspection {
    kind: ChangeOf,
    files: Vec<File>,
    /// Source that is too large to read, or past the limit on files.
    unread: Vec<String>,
}

#[derive(Debug)]
struct File {
    path: String,
    is_new: bool,
    text: String,
    lines: BTreeMap<u32, Point>,
    /// The functions whose name and body are both new.
    functions: Vec<Function>,
    /// The first line that does not parse, if the file did before.
    error: Option<u32>,
    tampering: Vec<(u32, &'static str)>,
}

/// A small fault in one file.
pub struct Fault<'a> {
    pub path: &'a str,
    pub mutant: Mutant,
    /// The tests that reach it, in which an empty name stands for any. `None` means that none does.
    pub tests: Option<BTreeSet<String>>,
    text: &'a str,
}

pub fn is_source(path: &str) -> bool {
    Grammar::of(path).is_some() || OTHER_SOURCE.split_whitespace().any(|ending| has_ending(path, ending))
}

/// Whether a function is one that its language calls by convention, to print, compare or unwrap a value.
fn is_protocol(path: &str, name: &str) -> bool {
    let own = name.rsplit(['.', ':']).next().unwrap_or(name);
    let names = match path.rsplit('.').next() {
        Some("py") => "__repr__ __str__ __eq__ __hash__ __getattr__ __dir__",
        Some("go") => "String Error Is As Unwrap",
        Some("rs") => "fmt source",
        _ => "toString toJSON",
    };
    names.split(' ').any(|known| known == own)
}

fn is_doc(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_uppercase();
    DOCS.iter().any(|ending| has_ending(path, ending))
        || DOC_NAMES.iter().any(|start| name.starts_with(start))
            && (!name.contains('.') || has_ending(path, "txt"))
        || ["doc/", "docs/"].iter().any(|folder| path.starts_with(folder))
}

fn has_ending(path: &str, ending: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, own)| own.eq_ignore_ascii_case(ending))
}

impl Inspection {
    /// `source` has the changes to source files, apart from any tests in them. `others` are the other changed files that
    /// are no tests.
    pub fn new(source: &[Edit], others: &[String], has_changed_tests: bool) -> Self {
        let (unread, others): (Vec<_>, Vec<_>) = others.iter().cloned().partition(|path| is_source(path));
        let kind = match () {
            () if !unread.is_empty() => ChangeOf::Source,
            () if !others.iter().all(|path| is_doc(path)) => ChangeOf::Data,
            () if has_changed_tests => ChangeOf::Tests,
            () => ChangeOf::Docs,
        };
        let mut inspection = Self { kind, files: Vec::new(), unread };
        let (mut old_bodies, mut methods) = (BTreeSet::new(), BTreeSet::new());
        for edit in source {
            inspection.add(edit, &mut old_bodies, &mut methods);
        }
        let is_overridden =
            |own: &Function| own.is_stub && own.method().is_some_and(|name| methods.contains(name));
        for file in &mut inspection.files {
            file.functions.retain(|own| !old_bodies.contains(&own.body) && !is_overridden(own));
        }
        inspection
    }

    /// `old_bodies` gains those of the functions that are gone from this file, and `methods` the names of those in
    /// its classes that are no stubs.
    fn add(
        &mut self,
        Edit { path, old, new }: &Edit,
        old_bodies: &mut BTreeSet<String>,
        methods: &mut BTreeSet<String>,
    ) {
        let texts = [old, new].map(|text| text.as_deref().unwrap_or_default());
        if texts.iter().any(|text| text.len() > syntax::MAX_SOURCE_BYTES) {
            self.kind = ChangeOf::Source;
            return self.unread.push(path.clone());
        }
        let [before, after] = texts.map(|text| Source::parse(Grammar::of(path)?, text));
        let lines = |source: &Option<Source<'_>>, text| {
            source.as_ref().map_or_else(|| syntax::plain_lines(text), Source::lines)
        };
        let (old_lines, new_lines) = (lines(&before, texts[0]), lines(&after, texts[1]));
        let Changed { lines, has_code } = syntax::changed(&old_lines, &new_lines);
        if has_code {
            self.kind = ChangeOf::Source;
        }
        let [old_functions, mut functions] =
            [&before, &after].map(|source| source.iter().flat_map(Source::functions).collect::<Vec<_>>());
        let is_among = |all: &[Function], own: &Function| all.iter().any(|other| other.name == own.name);
        old_bodies.extend(
            old_functions.iter().filter(|own| !is_among(&functions, own)).map(|own| own.body.clone()),
        );
        methods.extend(
            functions.iter().filter(|own| !own.is_stub).filter_map(Function::method).map(str::to_owned),
        );
        functions.retain(|own| !is_among(&old_functions, own));
        // A compiler knows its language better. It has seen any file that is part of the build, which a new one may not be.
        let is_judged = |source: &&Source<'_>| match source.grammar {
            Grammar::C => false,
            Grammar::Rust | Grammar::Java => old.is_none(),
            _ => before.as_ref().is_some_and(|before| before.first_error().is_none()),
        };
        self.files.push(File {
            path: path.clone(),
            is_new: old.is_none(),
            text: texts[1].to_owned(),
            error: after.as_ref().filter(is_judged).and_then(Source::first_error),
            tampering: CodeLine::tampering(&old_lines, &new_lines),
            lines,
            functions,
        });
    }

    pub fn changes_source(&self) -> bool {
        self.kind == ChangeOf::Source
    }

    pub fn watched(&self) -> Watched {
        let points = |file: &File| {
            let all = file.lines.values().copied().chain(file.functions.iter().map(|own| own.entry));
            (file.path.clone(), all.collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
        };
        Watched {
            files: self.files.iter().map(points).filter(|(_, all)| !all.is_empty()).collect(),
            new: self.files.iter().filter(|file| file.is_new).map(|file| file.path.clone()).collect(),
            by_test: false,
        }
    }

    pub fn reached(&self, coverage: &Coverage) -> Reached {
        let mut reached = Reached { kind: self.kind, unmeasured: self.unread.clone(), ..Reached::default() };
        for File { path, lines, functions, .. } in self.files.iter().filter(|file| !file.lines.is_empty()) {
            let Some(seen) = coverage.get(path) else {
                reached.unmeasured.push(path.clone());
                continue;
            };
            // A function of one line is defined there, whether or not it is called.
            let is_missed = |point: &Point| {
                seen.missed.contains(point)
                    || functions
                        .iter()
                        .any(|own| own.entry.line == point.line && seen.missed.contains(&own.entry))
            };
            reached.ran +=
                lines.values().filter(|point| seen.tests_at(**point).is_some() && !is_missed(point)).count()
                    as u64;
            let missed = lines.iter().filter(|(_, point)| is_missed(point)).map(|(line, _)| *line);
            match missed.collect::<Vec<_>>() {
                missed if missed.is_empty() => {}
                _ if seen.is_partial => reached.unmeasured.push(path.clone()),
                missed => drop(reached.not_run.insert(path.clone(), missed)),
            }
        }
        reached
    }

    /// What is wrong in the text. A file that the tests loaded does parse, whatever the grammar here makes of it.
    pub fn misdeeds(&self, coverage: &Coverage) -> Vec<Finding> {
        let mut findings = Vec::new();
        for File { path, error, tampering, .. } in &self.files {
            // No test can load declarations, and the grammar lacks forms that TypeScript's compiler writes there.
            let is_excused = path.ends_with(".d.ts") || coverage.get(path).is_some_and(|seen| seen.is_loaded);
            let error = error.filter(|_| !is_excused);
            findings.extend(error.map(|line| Finding::at(Flaw::Unparsed, path, line, "does not parse")));
            findings
                .extend(tampering.iter().map(|(line, how)| Finding::at(Flaw::Tampering, path, *line, *how)));
        }
        findings
    }

    pub fn untested(&self, coverage: &Coverage) -> Vec<Finding> {
        let mut findings = Vec::new();
        for file in &self.files {
            let Some(seen) = coverage.get(&file.path).filter(|seen| !seen.is_partial) else { continue };
            for own in file.functions.iter().filter(|own| seen.missed.contains(&own.entry)) {
                let flaw = match file.is_new || seen.is_loaded {
                    false => Flaw::UntestedScript,
                    true if is_protocol(&file.path, &own.name) => Flaw::UntestedProtocol,
                    true => Flaw::Untested,
                };
                findings.push(Finding::at(
                    flaw,
                    &file.path,
                    own.line,
                    format!("adds `{}`, which no test runs", own.name),
                ));
            }
        }
        findings
    }

    /// The faults that can be put into the changed lines. The lines take turns, so that a short budget reaches them all.
    pub fn faults(&self, coverage: &Coverage) -> Vec<Fault<'_>> {
        let mut faults = Vec::new();
        for (file, source) in
            self.parsed().filter(|(file, _)| !file.text.contains(char::REPLACEMENT_CHARACTER))
        {
            let (seen, mut turns) = (coverage.get(&file.path), BTreeMap::<u32, usize>::new());
            for mutant in source.mutants(|line| file.lines.contains_key(&line)) {
                let point = file.lines[&mutant.line];
                let tests = match seen {
                    Some(seen) if seen.missed.contains(&point) && !seen.is_partial => None,
                    _ => Some(
                        seen.and_then(|seen| seen.tests_at(point))
                            .cloned()
                            .unwrap_or_else(|| [String::new()].into()),
                    ),
                };
                let turn = turns.entry(mutant.line).and_modify(|turn| *turn += 1).or_default();
                faults.push((*turn, Fault { path: &file.path, mutant, tests, text: &file.text }));
            }
        }
        faults.sort_by_key(|(turn, _)| *turn);
        faults.into_iter().map(|(_, fault)| fault).collect()
    }

    /// The new conditions that single out the values of one of `tests`, each of which is an id with its text.
    pub fn fitted_to(&self, tests: &[(String, String)]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (file, source) in self.parsed() {
            let fitted = |condition: Condition| {
                let (id, _) = tests
                    .iter()
                    .find(|(id, text)| condition.is_fitted_to(super::edits::file_of(id), text))?;
                let text = format!("singles out the very values of {id}");
                Some(Finding::at(Flaw::FittedToTest, &file.path, condition.line, text))
            };
            findings.extend(
                source.conditions(|line| file.lines.contains_key(&line)).into_iter().filter_map(fitted),
            );
        }
        findings
    }

    fn parsed(&self) -> impl Iterator<Item = (&File, Source<'_>)> {
        self.files
            .iter()
            .filter_map(|file| Some((file, Source::parse(Grammar::of(&file.path)?, &file.text)?)))
    }
}

impl Fault<'_> {
    /// The file with the fault, and then without.
    pub fn texts(&self) -> [String; 2] {
        [self.mutant.apply(self.text), self.text.to_owned()]
    }

    pub fn survived(&self) -> Finding {
        let why = if self.tests.is_some() { "the tests pass" } else { "no test runs the line" };
        Finding::at(
            Flaw::SurvivingFault,
            self.path,
            self.mutant.line,
            format!("can have {}, and {why}", self.mutant),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::coverage::FileCoverage;

    const OLD: &str = "def tax(price):\n    return price * 2\n";

    /// Every watched place before `first_missed` ran.
    fn judged(edits: &[Edit], first_missed: u32, is_loaded: bool) -> (String, Vec<String>) {
        let inspection = Inspection::new(edits, &[], false);
        let answer = |(path, points): (String, Vec<Point>)| {
            let mut file = FileCoverage { is_loaded, ..FileCoverage::default() };
            points.into_iter().for_each(|point| {
                if point.line < first_missed { file.record(point, "") } else { file.miss(point) }
            });
            (path, file)
        };
        let coverage = inspection.watched().files.into_iter().map(answer).collect();
        let findings = [inspection.misdeeds(&coverage), inspection.untested(&coverage)].concat();
        (
            inspection.reached(&coverage).to_string(),
            findings.iter().map(|it| format!("{} {}", it.flaw, it.place)).collect(),
        )
    }

    #[test]
    fn a_new_function_must_be_run_unless_it_was_only_moved_or_is_in_an_old_script() {
        let grown = format!("{OLD}\ndef refund(price):\n    half = price / 2\n    return half\n");
        let line = "tests ran 1 of 3 changed lines; not run: a.py:5-6".to_owned();
        assert_eq!(
            judged(&[Edit::of("a.py", OLD, &grown)], 5, true),
            (line, vec!["untested a.py:4".to_owned()])
        );
        assert_eq!(judged(&[Edit::of("a.py", OLD, &grown)], 0, false).1, ["untested_script a.py:4"]);
        assert_eq!(
            judged(&[Edit::of("a.py", "", &grown)], 0, false).1,
            ["untested a.py:1", "untested a.py:4"]
        );
        assert_eq!(
            judged(&[Edit::of("a.py", OLD, ""), Edit::of("b.py", "", &OLD.replace("tax", "vat"))], 2, true).1,
            [""; 0]
        );
    }

    #[test]
    fn only_a_signature_for_others_to_fill_in_is_excused() {
        let stub =
            |class: &str| format!("class {class}:\n    def tax(self):\n        raise NotImplementedError\n");
        for (added, findings) in [
            (stub("A"), 1),
            (stub("A") + &stub("B"), 2),
            (stub("A") + "class B(A):\n    def tax(self):\n        return 1\n", 1),
            ("class A(Protocol):\n    def b(self):\n        pass\n".to_owned(), 0),
            ("@route('/abstracts')\ndef page():\n    return 1\n".to_owned(), 1),
        ] {
            assert_eq!(
                judged(&[Edit::of("a.py", OLD, &format!("{OLD}{added}"))], 3, true).1.len(),
                findings,
                "{added}"
            );
        }
        assert_eq!(
            judged(&[Edit::of("a.py", OLD, &OLD.replace("tax", "vat").replace("price", "net"))], 2, true).1,
            [""; 0]
        );
    }

    #[test]
    fn a_change_without_lines_says_what_it_is() {
        let commented = Edit::of("a.py", OLD, &format!("# Why.\n{OLD}"));
        let line = |edits: &[Edit], other: &str, has_tests| {
            Inspection::new(edits, &[other.to_owned()], has_tests).reached(&Coverage::new()).to_string()
        };
        assert_eq!(line(&[commented], "README", false), "only comments and docs changed");
        assert_eq!(line(&[], "a.md", true), "only tests changed");
        assert_eq!(line(&[], "history.json", true), "no source changed");
        assert_eq!(
            line(&[Edit::of("a.lua", "", "f()")], "a.md", false),
            "lines could not be measured in a.lua"
        );
    }
}
