//! The settings files that hold hooks, and the digest by which the project's are trusted.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use marina_engine::project::customs::{Hooks, Unused};
use marina_engine::project::hooks::{Hook, HookFile};
use sha2::{Digest, Sha256};

use super::{Customs, entries};

const PROJECTS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const USERS: [&str; 2] = ["hooks.json", "~/.claude/settings.json"];
/// A command's other words, such as a log that it adds to, may change.
const SCRIPT_ENDINGS: &str = "sh bash zsh fish nu py js cjs mjs ts cts mts rb pl php lua awk jq";

impl Customs {
    pub(in crate::real) fn hooks(&self) -> Hooks {
        let (mut hooks, mut digest) = (Hooks::default(), None::<Sha256>);
        let users = self.users(&USERS).into_iter().map(|file| (file, false));
        let projects = self.projects(&PROJECTS).into_iter().map(|file| (file, true));
        let (mut are_all_off, mut are_projects_off) = (false, false);
        for (file, is_projects) in users.chain(projects) {
            let path = self.shown(&file);
            let mut leave_out =
                |path: String, why| hooks.faults.push(Unused { name: String::new(), path, why });
            let read = self
                .read(&file, is_projects)
                .and_then(|(_, text)| Ok((HookFile::read(&text, &path, is_projects)?, text)));
            let (HookFile { hooks: found, left_out, turns_all_off }, text) = match read {
                Ok(read) => read,
                Err(why) => {
                    leave_out(path, why);
                    continue;
                }
            };
            if is_projects && !file.starts_with(&self.root) {
                if !found.is_empty() {
                    let why =
                        "their paths start from that folder, so they run only when Marina is opened there";
                    leave_out(format!("the hooks in {path}"), why.to_owned());
                }
                continue;
            }
            left_out.into_iter().for_each(|(what, why)| leave_out(format!("{what} in {path}"), why));
            // A repository must not be able to switch off the user's guards.
            *if is_projects { &mut are_projects_off } else { &mut are_all_off } |= turns_all_off;
            if is_projects && !found.is_empty() {
                let digest = digest.get_or_insert_default();
                digest.update(Sha256::digest(text));
                let named = found.iter().flat_map(|hook| self.files_of(hook));
                for script in named.filter(|own| own.starts_with(self.top()) && is_script(own)) {
                    let mut own = Sha256::new();
                    drop(File::open(script).and_then(|mut file| std::io::copy(&mut file, &mut own)));
                    digest.update(own.finalize());
                }
            }
            for hook in found {
                let is_same = |own: &Hook| {
                    (own.occasion, &own.matcher, &own.command)
                        == (hook.occasion, &hook.matcher, &hook.command)
                };
                if !hooks.all.iter().any(is_same) {
                    hooks.all.push(hook);
                }
            }
        }
        hooks.all.retain(|hook| !(are_all_off || hook.is_projects && are_projects_off));
        let digest = digest.filter(|_| !are_all_off && !are_projects_off);
        Hooks { digest: digest.map(|own| hex::encode(own.finalize())).unwrap_or_default(), ..hooks }
    }

    /// What the user's own hooks name outside the project, which the fence might otherwise hide from them.
    pub(in crate::real) fn users_hook_files(&self) -> Vec<String> {
        let own = self.hooks().all.into_iter().filter(|hook| !hook.is_projects);
        let is_wanted = |path: &PathBuf| {
            !path.starts_with(&self.root)
                && (is_script(path) || is_claudes(path))
                && !marina_workspace::is_credential_file(path)
                && !path.ends_with(".credentials.json")
        };
        own.flat_map(|hook| self.files_of(&hook))
            .filter(is_wanted)
            .map(|path| path.display().to_string())
            .collect()
    }

    /// The files that a hook's command names, and those that such a script in a `.claude` folder names beside itself.
    fn files_of(&self, hook: &Hook) -> Vec<PathBuf> {
        let places: Vec<_> = hook.words().iter().map(|word| self.place(word)).collect();
        // The command may have changed to any folder that it names.
        let folders = places.iter().map(|place| self.root.join(place)).filter(|own| own.is_dir());
        let folders: Vec<_> = folders.chain([self.root.clone()]).collect();
        let joined = folders.iter().flat_map(|folder| places.iter().map(|place| folder.join(place)));
        let mut files: Vec<_> = joined.filter(|own| own.is_file()).collect();
        files.sort();
        files.dedup();
        let mut next = 0;
        while let Some(script) = files.get(next).cloned() {
            next += 1;
            let Some(folder) = script.parent().filter(|_| is_claudes(&script) && is_script(&script)) else {
                continue;
            };
            let text = fs::read_to_string(&script).unwrap_or_default();
            let is_named = |other: &PathBuf| {
                let name = if other.extension() == script.extension() {
                    other.file_stem()
                } else {
                    other.file_name()
                };
                other.is_file()
                    && !files.contains(other)
                    && name.is_some_and(|own| text.contains(&*own.to_string_lossy()))
            };
            let more: Vec<_> = entries(folder).into_iter().filter(is_named).collect();
            files.extend(more);
        }
        files
    }

    /// A word as a path. Any variable at its start but the user's home stands for the project folder.
    fn place(&self, word: &str) -> PathBuf {
        match (word.split_once('/'), &self.user_home) {
            (Some(("~" | "$HOME" | "${HOME}", rest)), Some(home)) => home.join(rest),
            (Some((first, rest)), _)
                if first.starts_with('$') || first.is_empty() && !Path::new(word).exists() =>
            {
                rest.into()
            }
            _ => word.into(),
        }
    }
}

fn is_script(path: &Path) -> bool {
    path.extension().is_none_or(|ending| SCRIPT_ENDINGS.split(' ').any(|own| ending == own))
}

/// Whether it lies in a `.claude` folder, or in a folder directly in one.
fn is_claudes(path: &Path) -> bool {
    path.iter().rev().skip(1).take(2).any(|name| name == ".claude")
}
