//! The folders of skills and of custom commands.

use std::path::{Path, PathBuf};

use marina_engine::base::limits;
use marina_engine::project::customs::{Templates, Unused};
use marina_engine::project::templates::Template;

use super::{Customs, entries, find};

const PROJECTS: [&str; 3] = [".agents/skills", ".claude/skills", ".claude/commands"];
const USERS: [&str; 7] = [
    "skills",
    "commands",
    "~/.agents/skills",
    "~/.claude/skills",
    "~/.codex/skills",
    "~/.claude/commands",
    "~/.codex/prompts",
];
const COMMAND_LEVELS: usize = 3;

impl Customs {
    pub(in crate::real) fn templates(&self) -> Templates {
        let (mut all, mut faults) = (Vec::<Template>::new(), Vec::new());
        let places = [(self.projects(&PROJECTS), true), (self.users(&USERS), false)];
        for (place, is_projects) in
            places.iter().flat_map(|(places, is_projects)| places.iter().map(|place| (place, *is_projects)))
        {
            let has_skills = place.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skills"));
            let mut files = if has_skills { skills(place) } else { commands(place, "", COMMAND_LEVELS) };
            if files.len() > limits::TEMPLATES {
                files.truncate(limits::TEMPLATES);
                faults.push(Unused {
                    name: String::new(),
                    path: self.shown(place),
                    why: format!("all but its first {}", limits::TEMPLATES),
                });
            }
            for (name, file) in files {
                let (path, folder) =
                    (self.shown(&file), file.parent().filter(|_| has_skills).map(|own| self.shown(own)));
                match self
                    .read(&file, is_projects)
                    .and_then(|(_, text)| Template::read(&text, &name, path.clone(), folder))
                {
                    Ok(read) if all.iter().any(|known| known.name.eq_ignore_ascii_case(&read.name)) => {}
                    Ok(read) => all.push(read),
                    Err(why) => faults.push(Unused { name, path, why }),
                }
            }
        }
        all.extend(Some(Template::init()).filter(|init| all.iter().all(|own| own.name != init.name)));
        Templates { all, faults }
    }
}

fn skills(place: &Path) -> Vec<(String, PathBuf)> {
    let skill = |folder: PathBuf| {
        Some((folder.file_name()?.to_str()?.to_owned(), find(&folder, &["SKILL.md"]).pop()?))
    };
    entries(place).into_iter().filter_map(skill).collect()
}

fn commands(folder: &Path, prefix: &str, levels: usize) -> Vec<(String, PathBuf)> {
    let below = |path: PathBuf| {
        let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
        match path.extension() {
            Some(ending) if ending.eq_ignore_ascii_case("md") => vec![(name, path)],
            _ if levels > 1 => commands(&path, &format!("{name}:"), levels - 1),
            _ => Vec::new(),
        }
    };
    entries(folder).into_iter().flat_map(below).collect()
}
