//! Which projects a change is checked in: every language at the root, and the nearest project of each changed file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::wrapping;
use crate::languages::{Claim, LANGUAGES, Language, Strength, facts};
use crate::project::files::{self, MAX_GLANCE_ENTRIES};
use crate::project::invocation::{self, Command, Role};
use crate::project::package;

/// How far below a root without tests projects are looked for, and how many are taken.
const MAX_SEARCH_DEPTH: usize = 3;
const MAX_SEARCHED_PROJECTS: usize = 32;
/// Changes to these say nothing about which tests to run.
pub(crate) const PROSE: &[&str] = &["md", "rst", "adoc"];

#[derive(Clone)]
pub(crate) struct Found {
    /// Relative to the workspace's root.
    pub(crate) folder: String,
    pub(crate) language: &'static dyn Language,
    pub(crate) marker: String,
}

/// The projects with tests. Unless `is_full`, a language at the root is left out when only others changed. If none
/// has tests, it is the likeliest one without.
pub(crate) fn find(root: &Path, changed: &[String], is_full: bool) -> Vec<Found> {
    let mut search = Search { root, changed, tested: BTreeMap::new() };
    let mut found = search.tested_in("");
    let is_rootless = found.is_empty();
    let is_changed = |project: &Found| changed.iter().any(|path| project.language.facts().owns(path));
    if !is_full && found.iter().any(is_changed) {
        found.retain(is_changed);
    }
    let code = changed.iter().filter(|path| !files::has_extension(path, PROSE));
    let folders: BTreeSet<&str> = code.map(|path| files::folder_of(path)).collect();
    let nearest: Vec<Vec<Found>> = folders.into_iter().map(|folder| search.nearest(folder)).collect();
    let needs_all = is_rootless && (nearest.is_empty() || nearest.iter().any(Vec::is_empty));
    let everywhere = if needs_all { search.below() } else { Vec::new() };
    for project in nearest.into_iter().flatten().chain(everywhere) {
        let project = search.covering(project);
        if !found.iter().any(|other| other.is(&project)) {
            found.push(project);
        }
    }
    let found = without_repeats(root, found);
    if found.is_empty() { choose(root, changed).into_iter().collect() } else { found }
}

/// The projects without tests whose source changed, and that none of `tested` builds.
pub(crate) fn untested(root: &Path, changed: &[String], tested: &[Found]) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    for language in LANGUAGES {
        let code = changed.iter().filter(|path| !files::has_extension(path, PROSE));
        let projects = code.filter_map(|path| {
            let manifest = |folder| {
                Some((folder, files::first_present(&root.join(folder), language.facts().manifests)?))
            };
            let (folder, marker) = files::folders_above(path).find_map(manifest)?;
            // A manifest at the root is above every file, whichever project that belongs to.
            let is_own = !folder.is_empty() || language.facts().owns(path);
            is_own.then_some(((folder, marker), path))
        });
        let mut by_folder: BTreeMap<_, Vec<_>> = BTreeMap::new();
        projects.for_each(|(project, path)| by_folder.entry(project).or_default().push(path));
        for ((folder, marker), paths) in by_folder {
            let project = Found { folder: folder.to_owned(), language, marker: marker.to_owned() };
            let is_covered = |outer: &Found| outer.covers(root, &project, changed);
            if !is_foreign(root, folder)
                && paths.iter().any(|path| language.checks_untested(&root.join(folder), path))
                && !tested.iter().any(is_covered)
            {
                found.push(project);
            }
        }
    }
    found
}

/// What lies below a test folder is a test's data, and another repository has checks of its own.
fn is_foreign(root: &Path, folder: &str) -> bool {
    !folder.is_empty()
        && (files::is_aside(folder)
            || files::folder_of(folder).split('/').any(files::is_test_folder)
            || root.join(folder).join(".git").exists())
}

/// The language with the most changed files among those that the root shows.
pub(crate) fn choose(root: &Path, changed: &[String]) -> Option<Found> {
    let claims = claims(root, "", changed);
    let best = claims.iter().find(|(_, strength)| *strength > Strength::Scripts).or(claims.first());
    best.map(|(found, _)| found.clone())
}

/// Whether `root` installs JavaScript packages. It does not if its package.json only brings tools to a project in
/// another language.
pub(crate) fn installs_javascript(root: &Path) -> bool {
    let claims = claims(root, "", &[]);
    let is_own = |place: usize, (found, strength): &(Found, Strength)| {
        found.marker == package::MANIFEST && (place == 0 || *strength == Strength::ManifestAndTests)
    };
    claims.iter().enumerate().any(|(place, claim)| is_own(place, claim))
}

/// The projects that `folder` may be. Those with more changed files come first, and then the stronger ones.
fn claims(root: &Path, folder: &str, changed: &[String]) -> Vec<(Found, Strength)> {
    let place = root.join(folder);
    let may_claim = |language: &&dyn Language| {
        folder.is_empty() || files::first_present(&place, language.facts().manifests).is_some()
    };
    let claim = |language: &'static dyn Language| {
        let Claim { marker, strength } = language.claim(&place)?;
        Some((Found { folder: folder.to_owned(), language, marker }, strength))
    };
    let mut claims: Vec<_> = LANGUAGES.into_iter().filter(may_claim).filter_map(claim).collect();
    claims.sort_by_cached_key(|(found, strength)| {
        Reverse((changed.iter().filter(|path| found.language.facts().owns(path)).count(), *strength))
    });
    claims
}

impl Found {
    fn is(&self, other: &Self) -> bool {
        self.folder == other.folder && self.has_language_of(other)
    }

    fn has_language_of(&self, other: &Self) -> bool {
        self.language.facts().name == other.language.facts().name
    }

    /// Whether this project's checks take in those of `inner`.
    fn covers(&self, root: &Path, inner: &Self, changed: &[String]) -> bool {
        let covers =
            |folder: &str| folder.is_empty() || self.language.covers(&root.join(&self.folder), folder);
        self.has_language_of(inner) && files::within(&self.folder, &inner.folder).is_some_and(covers)
            || inner.language.facts().is_task_runner && self.answers_for(root, &inner.folder, changed)
    }

    /// The commands of this project's checks, and all that they reach.
    fn commands(&self, root: &Path) -> Vec<Command> {
        let checks = self.language.expected(&root.join(&self.folder)).unwrap_or_default();
        checks.iter().flat_map(|argv| invocation::follow_in(root, &argv.0, &self.folder)).collect()
    }

    /// Whether its checks go into `folder`, or all that changed there is in its own language.
    fn answers_for(&self, root: &Path, folder: &str, changed: &[String]) -> bool {
        let is_inside = |path: &str| files::within(folder, path).is_some();
        let mut code = changed.iter().filter(|path| is_inside(path) && !files::has_extension(path, PROSE));
        code.all(|path| self.language.facts().owns(path))
            || self.commands(root).iter().any(|command| is_inside(&command.folder))
    }

    fn is_run_by(&self, root: &Path, command: &Command) -> bool {
        let leads_to =
            |word: &str, path: Option<String>| path.is_some() && files::join(&command.folder, word) == path;
        let names_folder = |word: &String| leads_to(word, Some(self.folder.clone()));
        // As `./runtests.py` stands for `python runtests.py`.
        let is_own_script = |script: &str| {
            let checks = self.language.expected(&root.join(&self.folder)).unwrap_or_default();
            checks
                .iter()
                .filter_map(|argv| argv.0.get(1))
                .any(|own| leads_to(script, files::join(&self.folder, own)))
        };
        command.script().is_some_and(is_own_script)
            || self.language.facts().is_run_by(command)
                && (command.folder == self.folder || command.words.iter().any(names_folder))
    }
}

struct Search<'a> {
    root: &'a Path,
    changed: &'a [String],
    /// The projects with tests, by folder.
    tested: BTreeMap<String, Vec<Found>>,
}

impl Search<'_> {
    fn tested_in(&mut self, folder: &str) -> Vec<Found> {
        let (root, changed) = (self.root, self.changed);
        let look = || {
            let mut claims =
                if is_foreign(root, folder) { Vec::new() } else { claims(root, folder, changed) };
            claims.retain(|(_, strength)| *strength >= Strength::Tests);
            claims.into_iter().map(|(found, _)| found).collect()
        };
        self.tested.entry(folder.to_owned()).or_insert_with(look).clone()
    }

    /// Empty if only the root is left.
    fn nearest(&mut self, folder: &str) -> Vec<Found> {
        let upward =
            [folder].into_iter().chain(files::folders_above(folder)).filter(|folder| !folder.is_empty());
        upward.map(|folder| self.tested_in(folder)).find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn below(&mut self) -> Vec<Found> {
        let mut folders = Vec::new();
        for depth in 1..=MAX_SEARCH_DEPTH {
            let entries = files::walk(self.root, depth).filter(|entry| entry.depth() == depth);
            let level = entries.take(MAX_GLANCE_ENTRIES).filter(|entry| entry.file_type().is_dir());
            let mut level: Vec<String> = level
                .filter_map(|entry| Some(entry.path().strip_prefix(self.root).ok()?.to_str()?.to_owned()))
                .collect();
            level.sort();
            folders.extend(level);
        }
        let is_inside_other = |folder: &str| {
            files::folders_above(folder)
                .any(|above| !above.is_empty() && self.root.join(above).join(".git").exists())
        };
        folders.retain(|folder| !is_inside_other(folder));
        folders.iter().flat_map(|folder| self.tested_in(folder)).take(MAX_SEARCHED_PROJECTS).collect()
    }

    /// The outermost project whose tests take in those of `project`.
    fn covering(&mut self, mut project: Found) -> Found {
        for above in files::folders_above(&project.folder.clone()) {
            let (root, changed) = (self.root, self.changed);
            let covers = |outer: &Found| outer.covers(root, &project, changed);
            project = self.tested_in(above).into_iter().find(covers).unwrap_or(project);
        }
        project
    }
}

/// Where one project's command starts another's runner, only one of them is kept: the inner one if the outer does
/// nothing else, and otherwise the outer.
fn without_repeats(root: &Path, mut found: Vec<Found>) -> Vec<Found> {
    let mut outermost_first = found.clone();
    outermost_first.sort_by_key(|project| !project.language.facts().is_task_runner);
    for outer in outermost_first {
        if found.len() < 2 || !found.iter().any(|project| project.is(&outer)) {
            continue;
        }
        let commands = outer.commands(root);
        let is_wrapped =
            |inner: &Found, command: &Command| !inner.is(&outer) && inner.is_run_by(root, command);
        let wraps = |inner: &Found| commands.iter().any(|command| is_wrapped(inner, command));
        let wrapped: Vec<Found> = found.iter().filter(|inner| wraps(inner)).cloned().collect();
        let own: Vec<Command> = wrapped.iter().flat_map(|inner| inner.commands(root)).collect();
        let is_fit = !commands.iter().any(wrapping::is_unfit);
        let mut certain =
            commands.iter().filter(|command| command.role != Role::Possible && !own.contains(command));
        let does_more = certain.any(|command| {
            if wrapped.iter().any(|inner| is_wrapped(inner, command)) {
                return is_fit && !wrapping::is_bare(command, &own);
            }
            facts().any(|facts| facts.is_run_by(command))
                || command.script().is_some_and(|path| path != "setup.py")
                || is_fit && !wrapping::is_incidental(command)
        });
        let is_inside =
            |other: &Found| !other.is(&outer) && files::within(&outer.folder, &other.folder).is_some();
        if does_more {
            found.retain(|project| !wrapped.iter().any(|inner| inner.is(project)));
        } else if !wrapped.is_empty() || outer.language.facts().is_task_runner && found.iter().any(is_inside)
        {
            found.retain(|project| !project.is(&outer));
        }
    }
    found
}
