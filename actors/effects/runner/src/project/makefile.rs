//! Reads a Makefile far enough to see what a target runs. Both sides of a conditional count, and functions
//! expand to nothing.

use std::collections::{BTreeMap, BTreeSet};

use regex::Captures;

/// A Makefile's names, in the order in which Make looks for them.
pub(crate) const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
pub(crate) const TEST_TARGETS: [&str; 3] = ["test", "tests", "check"];
const MAX_EXPANSION_DEPTH: usize = 8;
/// Variables that refer to each other can grow without end.
const MAX_EXPANSIONS: usize = 10_000;
const MAX_INCLUDES: usize = 16;
const BUILT_IN: [(&str, &str); 6] =
    [("MAKE", "make"), ("CC", "cc"), ("CXX", "c++"), ("AR", "ar"), ("RM", "rm"), ("CURDIR", ".")];

#[derive(Default)]
pub(crate) struct Makefile {
    variables: BTreeMap<String, String>,
    rules: BTreeMap<String, Rule>,
    default_target: Option<String>,
    /// The variables that it passes to recipes, each as `NAME=value`.
    exported: Vec<String>,
}

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

/// One line, with those that continue it.
pub(crate) enum Line<'a> {
    Assignment {
        name: &'a str,
        operator: &'a str,
        value: &'a str,
    },
    Header {
        targets: &'a str,
        prerequisites: &'a str,
        recipe: &'a str,
    },
    Recipe(&'a str),
    Include(&'a str),
    /// Empty, or a comment.
    Blank,
    Other,
}

pub(crate) fn is_makefile(name: &str) -> bool {
    NAMES.contains(&name) || name.ends_with(".mk")
}

/// Each line as it was written, and what it is.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (&str, Line<'_>)> {
    pattern!(r"(?:\\\r?\n|[^\n])*\n?").find_iter(text).map(|line| (line.as_str(), classify(line.as_str())))
}

fn classify<'a>(line: &'a str) -> Line<'a> {
    let assignment = pattern!(r"(?s)^\s*(?:(?:export|override) +)?([\w.-]+)\s*([:+?!]*=)([^#]*)");
    let header = pattern!(r"(?s)^([^:=#]+)::?([^=;#]*)(?:;(.*)|#.*)?$");
    let part = |found: &Captures<'a>, group| found.get(group).map_or("", |part| part.as_str().trim());
    if line.trim().is_empty() || line.trim_start().starts_with('#') {
        Line::Blank
    } else if let Some(recipe) = line.strip_prefix('\t') {
        Line::Recipe(recipe)
    } else if let Some(found) = assignment.captures(line) {
        Line::Assignment { name: part(&found, 1), operator: part(&found, 2), value: part(&found, 3) }
    } else if let Some(found) = header.captures(line) {
        Line::Header { targets: part(&found, 1), prerequisites: part(&found, 2), recipe: part(&found, 3) }
    } else {
        line.trim_start_matches(['-', 's']).strip_prefix("include ").map_or(Line::Other, Line::Include)
    }
}

/// Whether a line of a recipe only builds, or tidies up for a build.
pub(crate) fn only_builds(recipe: &str) -> bool {
    let builds = pattern!(
        r"^[\s@+-]*(\$[({](CC|CXX|LD|AR|RANLIB|RM|COMPILE\.\w+|LINK\.\w+)[)}]|cc|gcc|[cg]\+\+|clang(\+\+)?|ld|ar|ranlib|mkdir|rm|echo)(\s|$)"
    );
    pattern!(r"&&|;|\|").split(recipe).all(|command| command.trim().is_empty() || builds.is_match(command))
}

impl Makefile {
    /// `read` gives a file by its path from the Makefile's folder.
    pub(crate) fn read(name: Option<&str>, read: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let mut pending = vec![name.map_or_else(|| NAMES.into_iter().find_map(read), read)?];
        let variables = BUILT_IN.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let mut makefile = Self { variables, ..Self::default() };
        for _ in 0..=MAX_INCLUDES {
            let Some(text) = pending.pop() else { break };
            let included = makefile.add(&text);
            pending.extend(included.iter().flat_map(|names| names.split_whitespace()).filter_map(read));
        }
        Some(makefile)
    }

    pub(crate) fn default_target(&self) -> Option<&str> {
        self.default_target.as_deref()
    }

    pub(crate) fn exported(&self) -> Vec<String> {
        self.exported.iter().map(|variable| self.expand(variable)).collect()
    }

    /// Each line of shell that making `target` may run, with the target whose recipe it is.
    pub(crate) fn recipes(&self, target: &str) -> Vec<(&str, String)> {
        let mut recipes = Vec::new();
        for (name, rule) in self.reached(target) {
            let first = rule.prerequisites.first().map_or("", String::as_str);
            let all = rule.prerequisites.join(" ");
            for line in &rule.recipe {
                let line = line.replace("$@", name).replace("$<", first).replace("$^", &all);
                recipes.push((
                    name,
                    self.expand(&line).trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned(),
                ));
            }
        }
        recipes
    }

    /// The first of the usual ones that does more than build.
    pub(crate) fn test_target(&self) -> Option<&'static str> {
        TEST_TARGETS
            .into_iter()
            .find(|target| self.recipes(target).iter().any(|(_, line)| !only_builds(line)))
    }

    pub(crate) fn has_target(&self, target: &str) -> bool {
        self.rules.contains_key(target)
    }

    fn reached(&self, target: &str) -> Vec<(&str, &Rule)> {
        let (mut seen, mut reached, mut pending) = (BTreeSet::new(), Vec::new(), vec![target]);
        while let Some(target) = pending.pop() {
            if let Some((name, rule)) = self.rules.get_key_value(target).filter(|_| seen.insert(target)) {
                pending.extend(rule.prerequisites.iter().map(String::as_str));
                reached.push((name.as_str(), rule));
            }
        }
        reached
    }

    /// Returns the files that `text` includes.
    fn add(&mut self, text: &str) -> Vec<String> {
        let (mut current, mut included) = (Vec::new(), Vec::new());
        let exports = pattern!(r"(?m)^(?:[\w .-]+: *)?export\b *(\w*) *[:+?]*=? *(.*)").captures_iter(text);
        self.exported.extend(exports.map(|found| format!("{}={}", &found[1], found[2].trim())));
        for (_, line) in lines(text) {
            let recipe = match line {
                Line::Assignment { name, operator, value } => {
                    let known = self.variables.entry(name.to_owned()).or_default();
                    match operator {
                        "+=" => *known = format!("{known} {value}"),
                        "?=" if !known.is_empty() => {}
                        _ => value.clone_into(known),
                    }
                    continue;
                }
                Line::Header { targets, prerequisites, recipe } => {
                    let words =
                        |text| self.expand(text).split_whitespace().map(str::to_owned).collect::<Vec<_>>();
                    let needed = words(prerequisites);
                    current = words(targets);
                    for target in &current {
                        let rule = self.rules.entry(target.clone()).or_default();
                        rule.prerequisites.extend_from_slice(&needed);
                    }
                    let first =
                        current.first().filter(|target| !target.starts_with('.') && !target.contains('%'));
                    self.default_target = self.default_target.take().or(first.cloned());
                    recipe
                }
                Line::Recipe(recipe) => recipe,
                Line::Include(names) => {
                    included.push(self.expand(names));
                    continue;
                }
                Line::Blank | Line::Other => continue,
            };
            for target in current.iter().filter(|_| !recipe.is_empty()) {
                self.rules.entry(target.clone()).or_default().recipe.push(recipe.to_owned());
            }
        }
        included
    }

    fn expand(&self, text: &str) -> String {
        let reference = pattern!(r"\$\$|\$\(([^()$]*)\)|\$\{([^{}$]*)\}");
        let (mut text, mut budget) = (text.replace("\\\r\n", " ").replace("\\\n", " "), MAX_EXPANSIONS);
        for _ in 0..MAX_EXPANSION_DEPTH {
            let value = |found: &Captures<'_>| {
                let Some(name) = found.get(1).or(found.get(2)) else { return "$$" };
                budget = budget.saturating_sub(1);
                self.variables.get(name.as_str()).filter(|_| budget > 0).map_or("", String::as_str)
            };
            text = reference.replace_all(&text, value).into_owned();
        }
        text.replace("$$", "$")
    }
}
