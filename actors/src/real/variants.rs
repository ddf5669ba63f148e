//! Makes a proof's trees: the runner says which part of each changed file is tests, and the workspace builds them.

use std::path::Path;

use marina_engine::evidence::proof::Variants;
use marina_engine::project::check::Step;
use marina_engine::project::source::TreeId;
use marina_runner::{TestSurface, Version};
use marina_workspace::{Amendment, Error, Workspace};

pub(super) fn variants(
    workspace: &Workspace,
    root: &Path,
    start: &TreeId,
    now: &TreeId,
    steps: &[Step],
    written: &[String],
) -> Result<Variants, Error> {
    let mut paths: Vec<String> =
        workspace.compare(start, now, None)?.files.into_iter().map(|file| file.path).collect();
    paths.extend_from_slice(written);
    let read = |paths: &[String]| workspace.file_at(start, paths);
    let surface = TestSurface::new(steps, &paths, read)?.with_modules(root, &paths, read)?;
    let surface = surface.with_data(&paths, |texts| workspace.files_holding(start, texts))?;
    paths.retain(|path| surface.may_include(path));
    paths.sort();
    paths.dedup();

    let (mut changed_tests, mut changed_configuration) = (Vec::new(), Vec::new());
    let (mut ignored, mut kept, mut early) = (Vec::new(), Vec::new(), Vec::new());
    for ((path, old), new) in
        paths.iter().zip(workspace.file_at(start, &paths)?).zip(workspace.file_at(now, &paths)?)
    {
        // An ignored conftest.py is in neither tree, yet it steers the live checks.
        let is_ignored = old.is_none() && new.is_none() && workspace.exists(path);
        let new = if is_ignored { Some(Vec::new()) } else { new };
        let Some(parted) = surface.part(path, old.as_deref(), new.as_deref()).filter(|_| old != new) else {
            continue;
        };
        if parted.is_configuration { &mut changed_configuration } else { &mut changed_tests }
            .push(path.clone());
        if is_ignored {
            ignored.push(path.clone());
            continue;
        }
        match parted.kept {
            Version::New => {}
            Version::Old => kept.push((path.clone(), Amendment::Take)),
            Version::Mixed(bytes) => kept.push((path.clone(), Amendment::Bytes(bytes))),
        }
        match parted.early {
            Version::Old => {}
            Version::New => early.push((path.clone(), Amendment::Take)),
            Version::Mixed(bytes) => early.push((path.clone(), Amendment::Bytes(bytes))),
        }
    }
    let amend = |tree: &TreeId, from, changes: &[_]| {
        if changes.is_empty() { Ok(tree.clone()) } else { workspace.amend(tree, from, changes) }
    };
    Ok(Variants {
        changed_tests,
        changed_configuration,
        ignored,
        kept: amend(now, start, &kept)?,
        early: amend(start, now, &early)?,
    })
}
