//! What is kept for a project by its path, when that path changes.

use std::fs;
use std::path::{Path, PathBuf};

use marina_engine::base::aggregate::{Aggregate, split_stream};
use marina_engine::base::refusal::Refusal;
use marina_engine::session::{Event, Session};
use marina_journal::Audit;
use marina_workspace::Workspace;

use super::places;
use super::uncleared::UnclearedFile;
use crate::real::refused;
use crate::runtime::codec;

/// The folder of the first session in the world that is kept in `state_dir`.
pub fn first_root(state_dir: &Path) -> Option<String> {
    let mut records = Audit::open(&state_dir.join("journal")).ok()?.records().flatten();
    let first = records.find(|record| split_stream(&record.stream).0 == Session::KIND)?;
    let Event::SessionStarted { root, .. } = codec::decode(&first.payload).ok()? else { return None };
    Some(root)
}

/// Checkpoints go by the path of a folder's repository, which may have moved since it was `former`. Returns that path.
pub fn follow_repository(
    marina_home: &Path,
    state_dir: &Path,
    root: &str,
    former: Option<&Path>,
) -> Result<Option<PathBuf>, Refusal> {
    let now =
        Workspace::new(root.into(), places::folder_state(state_dir, root), marina_home.into()).project().ok();
    if let (Some(former), Some(now)) = (former, &now) {
        marina_workspace::follow_move(&places::vaults(marina_home), former, now).map_err(refused)?;
    }
    Ok(now.or(former.map(Path::to_owned)))
}

/// Files the checkpoints and the uncleared changes of the folder `old` under `new`. It can be repeated.
pub fn follow_move(marina_home: &Path, state_dir: &Path, old: &str, new: &str) -> Result<(), Refusal> {
    marina_workspace::follow_move(&places::vaults(marina_home), old.as_ref(), new.as_ref())
        .map_err(refused)?;
    let [from, to] = [old, new].map(|root| UnclearedFile::new(marina_home, root));
    let uncleared = from.read()?;
    if !uncleared.is_empty() {
        to.update(&mut |own| {
            own.clone_from(&uncleared);
            Ok(())
        })?;
        from.update(&mut |own| {
            *own = Default::default();
            Ok(())
        })?;
    }
    let [from, to] = [old, new].map(|root| places::folder_state(state_dir, root));
    if from.exists() && !to.exists() {
        fs::rename(&from, to)
            .map_err(|why| Refusal::Broken(format!("Cannot move {}: {why}.", from.display())))?;
    }
    Ok(())
}
