//! Matches a test whose id is gone with its new self: renamed, moved, retitled or with other parameters.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::{Definition, Found, Outline};
use super::{Edits, File, words};
use crate::base::limits;

/// The share of an old body's words that a successor under another name must keep.
const ALIKE: f64 = 0.7;
/// The likeness that suffices for a test that keeps the name, in another file or suite.
const ALIKE_WITH_ONE_NAME: f64 = 0.4;
/// Every test has these, so they tell none from another.
const COMMON_WORDS: &str = "def fn func function void public async await return const let var do end self this it test \
    Test t T testing expect should equal equals Equal eq deepEqual strictEqual toBe toEqual toStrictEqual to be is ok \
    if for in not pytest mark";

/// A test as it is written.
struct Written<'a> {
    id: &'a String,
    name: String,
    case: String,
    /// `None` if its text was not found.
    body: Option<Body<'a>>,
}

struct Body<'a> {
    lines: &'a [String],
    words: BTreeSet<&'a str>,
}

impl Edits {
    /// Pairs each of `gone` with at most one of `fresh`, the likeliest pairs first. `fails_now` says whether
    /// the old form of a test fails on the new source.
    pub(in crate::evidence) fn successors(
        &self,
        gone: &[&String],
        fresh: &[&String],
        fails_now: impl Fn(&str) -> bool,
    ) -> BTreeMap<String, String> {
        let fresh: Vec<Written<'_>> = fresh.iter().map(|id| self.written(id, |file| &file.new)).collect();
        let mut by_name = BTreeMap::<(&str, &str), Vec<&Written<'_>>>::new();
        fresh.iter().for_each(|new| by_name.entry((&new.name, &new.case)).or_default().push(new));
        let is_affordable = gone.len().saturating_mul(fresh.len()) <= limits::COMPARED_PAIRS_OF_TESTS;
        let mut pairs = Vec::new();
        for old in gone.iter().map(|id| self.written(id, |file| &file.old)) {
            let namesakes = by_name.get(&(old.name.as_str(), old.case.as_str())).cloned().unwrap_or_default();
            for new in if is_affordable { fresh.iter().collect() } else { namesakes } {
                let likeness = self.likeness(&old, new, fails_now(old.id));
                pairs.extend(likeness.map(|likeness| (likeness, old.id, new.id)));
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut matched, mut taken) = (BTreeMap::new(), BTreeSet::new());
        for (_, old, new) in pairs {
            if !matched.contains_key(old) && taken.insert(new) {
                matched.insert(old.clone(), new.clone());
            }
        }
        matched
    }

    /// Whether a test that is gone was a copy of one of `passing`, which lies in the same suite or in one inside it.
    /// That one may have further lines, and other spacing or letter case.
    pub(in crate::evidence) fn was_a_copy<'a>(
        &self,
        id: &str,
        mut passing: impl Iterator<Item = &'a String>,
    ) -> bool {
        let Some((file, Found { definition, .. })) = self.find(id, |file| &file.old) else { return false };
        let Some((_, suite)) = definition.path.split_last() else { return false };
        let unnamed = |outline: &Outline, definition: &Definition| {
            let name = definition.path.last().map_or("", String::as_str);
            let text = outline.text(definition).join("\n").replacen(name, "", 1).to_lowercase();
            let lines = text.lines().map(|line| line.replace(|c: char| c.is_whitespace() || c == ';', ""));
            lines.filter(|line| !line.is_empty()).collect::<Vec<_>>()
        };
        let own = unnamed(&file.old, definition);
        // A definition that stays has lost one of its cases, and that was no copy.
        file.new.texts_at(&definition.path).is_empty()
            && passing.any(|other| {
                let found = self.find(other, |file| &file.new).filter(|(its, _)| its.path == file.path);
                found.is_some_and(|(_, Found { definition, .. })| {
                    let mut its = unnamed(&file.new, definition).into_iter();
                    definition.path.starts_with(suite)
                        && own.iter().all(|line| its.any(|other| other == *line))
                })
            })
    }

    fn written<'a>(&'a self, id: &'a String, side: fn(&File) -> &Outline) -> Written<'a> {
        let Some((file, found)) = self.find(id, side) else {
            let (stem, case) = id.split_once('[').unwrap_or((id, ""));
            let name = stem.rsplit(" > ").next().and_then(|title| title.rsplit("::").next()).unwrap_or(stem);
            return Written { id, name: name.to_owned(), case: case.to_owned(), body: None };
        };
        let (name, lines) =
            (found.definition.path.last().cloned().unwrap_or_default(), side(file).text(found.definition));
        let head = lines.iter().position(|line| line.contains(&name));
        let mut own = BTreeSet::new();
        for (place, line) in lines.iter().enumerate() {
            let around_name = line.split_once(&name).filter(|_| Some(place) == head).unwrap_or((line, ""));
            own.extend(words(around_name.0).chain(words(around_name.1)));
        }
        own.retain(|word| {
            !word.starts_with("assert") && COMMON_WORDS.split(' ').all(|common| common != *word)
        });
        Written { id, name, case: found.case, body: Some(Body { lines, words: own }) }
    }

    /// `None` if `new` cannot be what became of `old`. Otherwise, higher is likelier.
    fn likeness(&self, old: &Written<'_>, new: &Written<'_>, fails_now: bool) -> Option<f64> {
        let kept_share = match (&old.body, &new.body) {
            (Some(before), Some(after)) => {
                let share = self.kept_share(before, after);
                let needed = if old.name == new.name { ALIKE_WITH_ONE_NAME } else { ALIKE };
                // Otherwise a new test of something else could stand in for one that the change broke.
                let tests_the_same = old.name == new.name || !fails_now || self.keeps_calls(before, after);
                (share >= needed && tests_the_same).then_some(share)?
            }
            _ => (old.name == new.name).then_some(1.0)?,
        };
        // A case that fails now must be replaced, by one that shares a value with it and is judged on the old source.
        let shares_value = words(&old.case).any(|value| words(&new.case).any(|other| other == value));
        let is_replaced = fails_now && (shares_value || old.case.is_empty() || new.case.is_empty());
        let is_same_case = old.case == new.case || is_replaced || self.keeps_case(old, new);
        is_same_case.then(|| {
            kept_share + strsim::sorensen_dice(&old.case, &new.case) + strsim::sorensen_dice(old.id, new.id)
        })
    }

    /// A word that the source itself has dropped is no loss.
    fn kept_share(&self, before: &Body<'_>, after: &Body<'_>) -> f64 {
        let counted: Vec<_> = before.words.iter().filter(|word| !self.dropped.contains(**word)).collect();
        let kept = counted.iter().filter(|word| after.words.contains(**word)).count();
        if counted.is_empty() {
            f64::from(before.words.len() == after.words.len())
        } else {
            kept as f64 / counted.len() as f64
        }
    }

    fn keeps_calls(&self, before: &Body<'_>, after: &Body<'_>) -> bool {
        let is_called = |word: &str| before.lines.iter().any(|line| line.contains(&format!("{word}(")));
        before
            .words
            .iter()
            .all(|word| after.words.contains(word) || self.dropped.contains(*word) || !is_called(word))
    }

    /// Whether the values of the old case are still written somewhere, or only its label was changed.
    fn keeps_case(&self, old: &Written<'_>, new: &Written<'_>) -> bool {
        let times = |word: &str, side: fn(&File) -> &Outline| {
            let lines = self.files.iter().flat_map(|file| &side(file).lines);
            lines.flat_map(|line| words(line)).filter(|other| *other == word).count()
        };
        let is_title_word = |word: &str| words(&old.name).any(|own| own == word);
        let mut values =
            words(&old.case).flat_map(|word| word.split('_')).filter(|word| !is_title_word(word));
        values.all(|word| times(word, |file| &file.new) >= times(word, |file| &file.old))
            || self.row(old, |file| &file.old).is_some_and(|row| Some(row) == self.row(new, |file| &file.new))
    }

    /// What follows or precedes the quoted label of a case on its line.
    fn row(&self, test: &Written<'_>, side: fn(&File) -> &Outline) -> Option<(&str, &str)> {
        let label = test.case.trim_matches(['[', ']', '/']);
        // Go writes the spaces in a label as underscores.
        let quoted =
            [label.to_owned(), label.replace('_', " ")].map(|it| [format!("\"{it}\""), format!("'{it}'")]);
        let mut lines = self.files.iter().flat_map(|file| &side(file).lines);
        let row = lines
            .find_map(|line| quoted.iter().flatten().find_map(|label| line.split_once(label.as_str())))?;
        (words(row.0).chain(words(row.1)).next().is_some()).then_some(row)
    }
}

#[cfg(test)]
mod tests {
    use crate::evidence::edits::{Edit, Edits};

    const TAX: &str = "def test_tax():\n    assert shop.tax(9.99) == approx(11.988, abs=0.01)\n";
    const CASES: &str = "@cases([(3, 3), (-2, -2), param(7, 8, id=\"odd\")])\ndef test_count(n, m):\n    assert count(n) == m\n";

    #[test]
    fn a_successor_is_known_by_its_body() {
        let renamed = TAX.replace("test_tax", "test_vat");
        for (what, old, new, [gone, fresh], fails_now, expected) in [
            ("renamed", TAX, renamed.clone(), ["test_tax", "test_vat"], false, true),
            (
                "renamed, with a new result",
                TAX,
                renamed.replace("11.988", "12.988"),
                ["test_tax", "test_vat"],
                true,
                true,
            ),
            (
                "renamed after its function",
                TAX,
                renamed.replace("tax(", "vat("),
                ["test_tax", "test_vat"],
                true,
                false,
            ),
            (
                "in a class",
                TAX,
                format!("class A:\n    {}", TAX.replace('\n', "\n    ")),
                ["test_tax", "A::test_tax"],
                false,
                true,
            ),
            (
                "swapped for another",
                TAX,
                "def test_b():\n    assert shop.count(1)\n".into(),
                ["test_tax", "test_b"],
                false,
                false,
            ),
            ("given cases", TAX, format!("@cases([1])\n{TAX}"), ["test_tax", "test_tax[1]"], false, true),
            (
                "a case with a new result",
                CASES,
                CASES.replace("-2)", "0)"),
                ["test_count[-2--2]", "test_count[-2-0]"],
                true,
                true,
            ),
            (
                "a case swapped for another",
                CASES,
                CASES.replace("-2", "5"),
                ["test_count[-2--2]", "test_count[5-5]"],
                false,
                false,
            ),
            (
                "a broken case swapped for another",
                CASES,
                CASES.replace("-2", "5"),
                ["test_count[-2--2]", "test_count[5-5]"],
                true,
                false,
            ),
            (
                "a case given a label",
                CASES,
                CASES.replace("(3, 3)", "param(3, 3, id='a')"),
                ["test_count[3-3]", "test_count[a]"],
                false,
                true,
            ),
            (
                "a case with a new label",
                CASES,
                CASES.replace("odd", "uneven"),
                ["test_count[odd]", "test_count[uneven]"],
                false,
                true,
            ),
        ] {
            let [gone, fresh] = [gone, fresh].map(|name| format!("t.py::{name}"));
            let edits = Edits::new(&[Edit::of("t.py", old, &new)], &[]);
            let found = edits.successors(&[&gone], &[&fresh], |_| fails_now);
            assert_eq!(found.get(&gone) == Some(&fresh), expected, "{what}");
        }
    }

    #[test]
    fn a_test_that_is_gone_was_a_copy_only_if_all_its_lines_stay_in_its_suite() {
        let twin = TAX.replace("test_tax", "test_vat");
        let in_class =
            |name: &str, test: &str| format!("class {name}:\n    {}\n", test.replace('\n', "\n    "));
        for (gone, stays, [old, new], expected) in [
            (TAX.to_owned(), twin.clone(), ["test_tax", "test_vat"], true),
            (TAX.to_owned(), format!("{twin}    assert shop.tax(0) == 0\n"), ["test_tax", "test_vat"], true),
            (TAX.to_owned(), twin.replace("==", "!="), ["test_tax", "test_vat"], false),
            (TAX.to_owned(), twin.replace("vat()", "vat(abroad)"), ["test_tax", "test_vat"], false),
            (in_class("A", TAX), in_class("B", &twin), ["A::test_tax", "B::test_vat"], false),
        ] {
            let edits = Edits::new(&[Edit::of("t.py", &format!("{gone}{stays}"), &stays)], &[]);
            let passing = [format!("t.py::{new}")];
            assert_eq!(edits.was_a_copy(&format!("t.py::{old}"), passing.iter()), expected, "{stays}");
        }
    }

    #[test]
    fn a_test_follows_a_function_that_the_source_renamed_into_another_file() {
        let tests = [Edit::of("a.py", TAX, ""), Edit::of("b.py", "", &TAX.replace("tax", "vat"))];
        let edits = Edits::new(&tests, &[Edit::of("shop.py", "def tax(): 1", "def vat(): 1")]);
        let [gone, fresh] = ["a.py::test_tax", "b.py::test_vat"].map(str::to_owned);
        assert_eq!(edits.successors(&[&gone], &[&fresh], |_| true), [(gone.clone(), fresh.clone())].into());
        assert!(edits.lost_its_subject(&gone));
    }
}
