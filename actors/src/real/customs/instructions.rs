//! The instruction files along a path, with those that they import.

use std::path::{Path, PathBuf};

use marina_engine::base::limits;
use marina_engine::project::instructions::{Excerpt, FILE_NAMES, Instruction};

use super::{Customs, entries, find};

/// The first that exists counts.
const USERS: [&str; 3] = ["AGENTS.md", "~/.claude/CLAUDE.md", "~/.codex/AGENTS.md"];

struct Gathering<'a> {
    customs: &'a Customs,
    found: Vec<Instruction>,
    room_bytes: usize,
    /// The real paths of the file that is being read, and of those that import it.
    open: Vec<PathBuf>,
}

impl Customs {
    /// The user's own, and then those from the repository's root down. Nothing for a path outside the folder.
    pub(in crate::real) fn instructions(&self, path: &str) -> Vec<Instruction> {
        let real = self.root.join(path).canonicalize().ok().filter(|real| real.starts_with(&self.root));
        let Some(real) = real else { return Vec::new() };
        let mut gathering = Gathering {
            customs: self,
            found: Vec::new(),
            room_bytes: limits::INSTRUCTION_BYTES,
            open: Vec::new(),
        };
        if let Some(own) = self.users(&USERS).first() {
            gathering.add(own, self.shown(own), None);
        }
        let folders: Vec<&Path> =
            real.ancestors().take_while(|folder| folder.starts_with(&self.top)).collect();
        for folder in folders.into_iter().rev().take(limits::INSTRUCTION_LEVELS) {
            let scope = folder.strip_prefix(&self.root).unwrap_or("".as_ref()).to_string_lossy();
            for file in find(folder, &FILE_NAMES).into_iter().chain(rules(folder)) {
                gathering.add(&file, self.shown(&file), Some(&scope));
            }
        }
        gathering.found
    }
}

/// Claude Code's files of rules, in `.claude/rules` and the folders directly in it.
fn rules(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let all = entries(&folder.join(".claude/rules"))
        .into_iter()
        .flat_map(|own| [entries(&own), vec![own]].concat());
    all.filter(|own| own.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
}

impl Gathering<'_> {
    /// `label` names the file if it is left out. `scope` is the folder that it applies in, and none for the user's own.
    fn add(&mut self, file: &Path, label: String, scope: Option<&str>) {
        let (real, text) = match self.read(file, scope.is_some()) {
            Ok(read) => read,
            Err(why) => return self.found.push(Instruction::left_out(label, why)),
        };
        let path = self.customs.shown(if self.open.is_empty() { file } else { &real });
        let users = || format!("The user's own instructions in {path}, for every project");
        let heading = scope.map_or_else(users, |scope| Instruction::heading_for(&path, scope));
        let excerpt = Excerpt::of(text.as_bytes(), text.floor_char_boundary(self.room_bytes));
        let is_copy = |other: &Instruction| {
            let is_same_scope =
                other.heading == scope.map(|scope| Instruction::heading_for(&other.path, scope));
            other.path == path || is_same_scope && other.excerpt.as_ref() == Ok(&excerpt)
        };
        if self.found.iter().any(is_copy) {
            return;
        }
        self.room_bytes -= excerpt.loaded_bytes as usize;
        let imports = excerpt.imports();
        self.found.push(Instruction { path: path.clone(), excerpt: Ok(excerpt), heading: Some(heading) });
        self.open.push(real.clone());
        for import in imports {
            let at_home = import.strip_prefix("~/").zip(self.customs.user_home.as_ref());
            let target = at_home.map_or_else(|| real.with_file_name(&import), |(rest, home)| home.join(rest));
            // Any other word after an `@` may be a person or a package.
            let is_prose =
                [".md", ".txt", ".rst"].iter().any(|ending| import.to_lowercase().ends_with(ending));
            if target.is_file() || is_prose {
                self.add(&target, format!("@{import} in {path}"), scope);
            }
        }
        self.open.pop();
    }

    fn read(&self, file: &Path, is_projects: bool) -> Result<(PathBuf, String), String> {
        match self.customs.read(file, is_projects)? {
            (real, _) if self.open.contains(&real) => Err("the imports go round in a loop".to_owned()),
            _ if self.open.len() > limits::IMPORT_LEVELS => {
                Err(format!("imports go {} deep at most", limits::IMPORT_LEVELS))
            }
            read => Ok(read),
        }
    }
}
