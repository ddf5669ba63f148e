//! Folders of task data beside the workspaces: inputs to read, and outputs to read and write.

use std::path::{Path, PathBuf};

use marina_engine::base::refusal::Refusal;
use marina_engine::project::source::{
    Change, ContentHash, DataRoots, Excerpt, FileDigest, LineRange, Listing, Matches, Search,
};
use marina_workspace::{Error, Workspace};

use super::refused;
use crate::runtime::seams::Prepared;

const INPUTS: &str = "MARINA_CODE_INPUT_ROOTS";
const OUTPUTS: &str = "MARINA_CODE_OUTPUT_ROOTS";

/// `workspaces` and `marina_home` are real paths. `setting` gives where a variable is set, and its value.
pub fn data_roots(
    workspaces: &[String],
    marina_home: &Path,
    setting: impl Fn(&str) -> Option<(String, String)>,
) -> Result<DataRoots, Refusal> {
    let mut taken: Vec<(PathBuf, &str)> =
        workspaces.iter().map(|root| (root.into(), "the workspace root")).collect();
    taken.push((marina_home.to_owned(), "MARINA_HOME,"));
    let mut read = |variable: &str, role| {
        let (place, list) = setting(variable).unwrap_or_default();
        let mut roots = Vec::new();
        for given in list.split(',').map(str::trim).filter(|given| !given.is_empty()) {
            let root = separate(given, &taken)
                .map_err(|why| Refusal::Declined(format!("{place} cannot hold `{given}`: {why}.")))?;
            taken.push((root.clone().into(), role));
            roots.push(root);
        }
        Ok::<_, Refusal>(roots)
    };
    Ok(DataRoots { inputs: read(INPUTS, "the input root")?, outputs: read(OUTPUTS, "the output root")? })
}

/// The real path of a folder that neither holds nor lies in one that is `taken`.
fn separate(given: &str, taken: &[(PathBuf, &str)]) -> Result<String, String> {
    let real = Path::new(given).canonicalize().map_err(|cause| cause.to_string())?;
    if !real.is_dir() {
        return Err("it is not a folder".to_owned());
    }
    if real.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
        return Err("it holds Git's own data".to_owned());
    }
    if let Some((other, role)) =
        taken.iter().find(|(other, _)| real.starts_with(other) || other.starts_with(&real))
    {
        return Err(format!("it overlaps {role} {}", other.display()));
    }
    real.into_os_string().into_string().map_err(|_| "its path is not valid UTF-8".to_owned())
}

/// One of them, confined as a workspace is. The paths that it takes and gives are absolute.
#[derive(Clone)]
pub(super) struct DataFolder {
    root: String,
    files: Workspace,
    is_output: bool,
}

impl DataFolder {
    pub(super) fn all(roots: &DataRoots, open: impl Fn(PathBuf) -> Workspace) -> Vec<Self> {
        let folder =
            |root: &String, is_output| Self { root: root.clone(), files: open(root.into()), is_output };
        let inputs = roots.inputs.iter().map(|root| folder(root, false));
        inputs.chain(roots.outputs.iter().map(|root| folder(root, true))).collect()
    }

    pub(super) fn withholding_credentials(&self) -> Self {
        Self { files: self.files.withholding_credentials(), ..self.clone() }
    }

    pub(super) fn holds(&self, path: &str) -> bool {
        Path::new(path).starts_with(&self.root)
    }

    pub(super) fn exists(&self, path: &str) -> bool {
        self.files.exists(path)
    }

    pub(super) fn list(&self, dir: Option<&str>, glob: Option<&str>) -> Result<Listing, Refusal> {
        let mut listing = self.files.list(dir, glob).map_err(|error| self.refused(error))?;
        listing.paths.iter_mut().for_each(|path| self.make_absolute(path));
        Ok(listing)
    }

    pub(super) fn read(&self, path: &str, range: Option<LineRange>) -> Result<Excerpt, Refusal> {
        let mut excerpt = self.files.read(path, range).map_err(|error| self.refused(error))?;
        self.make_absolute(&mut excerpt.path);
        Ok(excerpt)
    }

    pub(super) fn read_bytes(&self, path: &str, limit_bytes: u64) -> Result<(Vec<u8>, FileDigest), Refusal> {
        let (bytes, mut digest) =
            self.files.read_bytes(path, limit_bytes).map_err(|error| self.refused(error))?;
        self.make_absolute(&mut digest.path);
        Ok((bytes, digest))
    }

    pub(super) fn search(&self, search: &Search) -> Result<Matches, Refusal> {
        let mut matches = self.files.search(search).map_err(|error| self.refused(error))?;
        matches.hits.iter_mut().for_each(|hit| self.make_absolute(&mut hit.path));
        Ok(matches)
    }

    pub(super) fn hash(&self, path: &str) -> Result<Option<ContentHash>, Refusal> {
        self.files.hash(path).map_err(|error| self.refused(error))
    }

    pub(super) fn leftovers(&self, paths: &[String]) -> Vec<String> {
        let own = paths.iter().filter_map(|path| Path::new(path).strip_prefix(&self.root).ok()?.to_str());
        let mut found = self.files.leftovers(&own.map(str::to_owned).collect::<Vec<_>>());
        found.iter_mut().for_each(|path| self.make_absolute(path));
        found
    }

    /// For an edit or a write, which change one file.
    pub(super) fn prepare(&self, change: &Change) -> Result<Prepared, Refusal> {
        if !self.is_output {
            return Err(Refusal::Declined(format!(
                "{} is an input root, which is read-only. Write in the workspace or in an output root.",
                self.root
            )));
        }
        let prepared = self.files.prepare(change).map_err(|error| self.refused(error))?;
        let (mut writes, mut diff) = (prepared.writes().to_vec(), prepared.diff().clone());
        writes.iter_mut().for_each(|write| self.make_absolute(&mut write.path));
        diff.files.iter_mut().for_each(|file| self.make_absolute(&mut file.path));
        let commit = Box::new(move || prepared.commit().map_err(refused));
        Ok(Prepared { secrets: Vec::new(), writes, diff, keep: Box::new(|| Ok(Vec::new())), commit })
    }

    fn make_absolute(&self, path: &mut String) {
        *path = format!("{}/{path}", self.root);
    }

    fn refused(&self, error: Error) -> Refusal {
        let Error::Outside(path) = error else { return refused(error) };
        Refusal::Declined(format!("`{}` leads outside {}. Use a path inside it.", path.display(), self.root))
    }
}
