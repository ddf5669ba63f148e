//! Reading the files of a project folder on this machine.

use std::fs::File;
use std::io::Read;

use marina_engine::agents::transcript::Image;
use marina_engine::base::limits::{COMPLETED_PATHS, IMAGE_BYTES};
use marina_engine::base::refusal::{ChangeFault, Refusal};
use marina_engine::project::check::{Confined, NotReady, Project, Step};
use marina_engine::project::customs::{Hooks, Templates};
use marina_engine::project::diff::Diff;
use marina_engine::project::instructions::Instruction;
use marina_engine::project::shell::Surroundings;
use marina_engine::project::source::{
    ContentHash, DataRoots, Excerpt, FileDigest, GitState, LineRange, Listing, Matches, Search,
};
use marina_workspace::Error;

use super::HostFolder;
use crate::real::{outside, refused};
use crate::runtime::seams::Files;

impl Files for HostFolder {
    fn confinement(&self) -> Confined {
        self.runner.confinement()
    }

    fn has_nested_repository(&self) -> Result<bool, Refusal> {
        self.workspace.has_nested_repository().map_err(refused)
    }

    fn reaches(&self, host: &str) -> bool {
        self.runner.reaches(host)
    }

    fn surroundings(&self) -> Surroundings {
        self.screened(self.workspace.surroundings())
    }

    fn edited_packages(&self) -> Vec<String> {
        let edited = self.spans.edited_by_hand(|| self.packages());
        edited
            .iter()
            .map(|file| file.strip_prefix(&self.root).unwrap_or(file).display().to_string())
            .collect()
    }

    fn is_made_by_tool(&self, path: &str) -> bool {
        self.spans.is_made_by_tool(&self.root.join(path))
    }

    fn exists(&self, path: &str) -> bool {
        self.data_at(Some(path)).map_or_else(|| self.workspace.exists(path), |data| data.exists(path))
    }

    fn list(&self, dir: Option<&str>, glob: Option<&str>) -> Result<Listing, Refusal> {
        match self.data_at(dir) {
            Some(data) => data.list(dir, glob),
            None => self.workspace.list(dir, glob).map_err(refused),
        }
    }

    fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal> {
        match self.data_at(Some(path)) {
            Some(data) => data.read(path, range),
            None => self.workspace.read(path, range).map_err(refused),
        }
    }

    fn read_whole(&self, path: &str, limit_bytes: u64) -> Result<(String, FileDigest), Refusal> {
        self.workspace.read_whole(path, limit_bytes).map_err(refused)
    }

    fn read_bytes(&self, path: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Refusal> {
        match self.data_at(Some(path)) {
            Some(data) => data.read_bytes(path, limit_bytes),
            None => self.workspace.read_bytes(path, limit_bytes).map_err(refused),
        }
    }

    fn image(&self, path: &str) -> Result<(Image, FileDigest), Refusal> {
        let (bytes, digest) = self.read_bytes(path, IMAGE_BYTES)?;
        Ok((image(path, bytes)?, digest))
    }

    fn users_image(&self, path: &str) -> Result<Option<Image>, Refusal> {
        let at_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let Some(file) =
            Some(at_home.unwrap_or(path.into())).filter(|file| file.is_absolute() && file.is_file())
        else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        match File::open(file)
            .and_then(|file| file.take(IMAGE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(outside)?
        {
            size if size as u64 > IMAGE_BYTES => {
                Err(Refusal::TooLong { what: "The image", limit: format!("{} MiB", IMAGE_BYTES >> 20) })
            }
            _ => image(path, bytes).map(Some),
        }
    }

    fn instructions(&self, path: &str) -> Vec<Instruction> {
        if self.is_sandboxed { Vec::new() } else { self.customs.instructions(path) }
    }

    fn templates(&self) -> Templates {
        self.customs.templates()
    }

    fn hooks(&self) -> Hooks {
        self.customs.hooks()
    }

    fn paths(&self) -> Result<Vec<String>, Refusal> {
        self.workspace.list_up_to(None, None, COMPLETED_PATHS).map(|listing| listing.paths).map_err(refused)
    }

    fn search(&self, search: &Search) -> Result<Matches, Refusal> {
        match self.data_at(search.path.as_deref()) {
            Some(data) => data.search(search),
            None => self.workspace.search(search).map_err(refused),
        }
    }

    fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal> {
        match self.data_at(Some(path)) {
            Some(data) => data.hash(path),
            None => self.workspace.hash(path).map_err(refused),
        }
    }

    fn leftovers(&self, paths: &[String]) -> Vec<String> {
        let in_data = self.data.iter().flat_map(|data| data.leftovers(paths));
        let own: Vec<_> = paths.iter().filter(|path| !DataRoots::is_output(path)).cloned().collect();
        self.workspace.leftovers(&own).into_iter().chain(in_data).collect()
    }

    fn ignored_files(&self) -> Result<Vec<String>, Refusal> {
        self.workspace.ignored_files().map_err(refused)
    }

    fn git_state(&self) -> Result<GitState, Refusal> {
        self.workspace.git_state().map_err(refused)
    }

    fn diff(&self, path: Option<&str>) -> Result<Diff, Refusal> {
        self.workspace.diff(path).map_err(|error| match error {
            Error::NoRepository => ChangeFault::NoBaseline.into(),
            other => refused(other),
        })
    }

    fn detect(&self, changed: &[String]) -> Option<Project> {
        self.runner.detect(changed)
    }

    fn obstacle(&self, steps: &[Step], changed: &[String]) -> Option<NotReady> {
        self.runner.obstacle(steps, changed)
    }

    fn secrets(&self) -> Vec<String> {
        if self.shares_credentials { Vec::new() } else { self.workspace.secrets() }
    }
}

fn image(path: &str, bytes: Vec<u8>) -> Result<Image, Refusal> {
    Image::of(bytes)
        .ok_or_else(|| Refusal::Declined(format!("`{path}` is not a PNG, JPEG, GIF or WebP image.")))
}
