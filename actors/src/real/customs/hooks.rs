//! The settings files that hold hooks, and the digest by which the project's are trusted.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use marina_engine::project::customs::{Hooks, Unused};
use marina_engine::project::hooks::{Hook, HookFile};
use marina_engine::project::ownership::is_by_product;
use sha2::{Digest, Sha256};

use super::{Customs, entries};

const PROJECTS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
const USERS: [&str; 2] = ["hooks.json", "~/.claude/settings.json"];
/// A command's other words, such as a log that it adds to, may change.
const SCRIPT_ENDINGS: &str = "sh bash zsh fish nu py js cjs mjs ts cts mts rb pl php lua awk jq";
/// Claude Code's own records in `~/.claude`, which hold its keys and other conversations.
const CLAUDES_RECORDS: &str = ".credentials.json config.json settings.json settings.local.json history.jsonl projects \
    sessions session-env shell-snapshots file-history paste-cache backups debug ide plans todos tasks";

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
                digest.get_or_insert_default().update(Sha256::digest(text));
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
        if let Some(mut digest) = digest.filter(|_| !are_all_off && !are_projects_off) {
            for file in self.trusted_files(&hooks.all) {
                let mut own = Sha256::new_with_prefix(self.shown(&file));
                drop(File::open(file).and_then(|mut file| std::io::copy(&mut file, &mut own)));
                digest.update(own.finalize());
            }
            hooks.digest = hex::encode(digest.finalize());
        }
        hooks.users_files = self.users_files(&hooks.all);
        hooks
    }

    /// All of `.claude`, and each script that a hook of the project names, with the whole of its folder. The project
    /// folder itself is what tasks are there to change. What Git ignores is left out, since hooks keep logs.
    fn trusted_files(&self, hooks: &[Hook]) -> BTreeSet<PathBuf> {
        let named = hooks.iter().filter(|hook| hook.is_projects).flat_map(|hook| self.scripts_of(hook));
        let mut files: BTreeSet<_> = named.filter(|own| own.starts_with(&self.top)).collect();
        let folders =
            files.iter().filter_map(|script| script.parent()).filter(|own| !self.root.starts_with(own));
        let claudes = self.root.join(".claude");
        let folders: BTreeSet<_> = folders.map(Path::to_owned).chain([claudes.clone()]).collect();
        for folder in folders {
            // A walk from the top passes over an ignored folder, such as that of an installed tool.
            let mut walk =
                ignore::WalkBuilder::new(if folder.starts_with(&claudes) { &folder } else { &self.top });
            let goal = folder.clone();
            walk.hidden(false).ignore(false).filter_entry(move |own| {
                goal.starts_with(own.path())
                    || own.path().starts_with(&goal) && !own.path().join(".git").exists()
            });
            let is_covered = |file: &PathBuf| {
                let inside = file.strip_prefix(&folder).unwrap_or(file).to_string_lossy();
                // Claude Code adds to the local settings as it is used. Their hooks are in the digest already.
                file.is_file() && !is_by_product(&inside) && !file.ends_with(PROJECTS[1])
            };
            files.extend(walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_covered));
        }
        files
    }

    /// What the user has put into `~/.claude`, and the scripts that their hooks name elsewhere.
    fn users_files(&self, hooks: &[Hook]) -> Vec<String> {
        let own: Vec<_> = hooks.iter().filter(|hook| !hook.is_projects).collect();
        let folders = if own.is_empty() { Vec::new() } else { self.users(&["~/.claude"]) };
        let named = own.into_iter().flat_map(|hook| self.scripts_of(hook));
        let is_wanted = |path: &PathBuf| {
            !path.starts_with(&self.root)
                && !marina_workspace::is_credential_file(path)
                && !CLAUDES_RECORDS.split_whitespace().any(|record| path.ends_with(record))
        };
        let all = folders.iter().flat_map(|folder| entries(folder)).chain(named);
        all.filter(is_wanted).map(|path| path.display().to_string()).collect()
    }

    /// The scripts that a hook's command names.
    fn scripts_of(&self, hook: &Hook) -> Vec<PathBuf> {
        let places: Vec<_> = hook.words().iter().map(|word| self.place(word)).collect();
        // The command may have changed to any folder that it names.
        let folders = places.iter().map(|place| self.root.join(place)).filter(|own| own.is_dir());
        let folders: Vec<_> = folders.chain([self.root.clone()]).collect();
        let joined = folders.iter().flat_map(|folder| places.iter().map(|place| folder.join(place)));
        joined.filter(|own| own.is_file() && is_script(own)).collect()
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
