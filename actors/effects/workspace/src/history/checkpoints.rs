//! The refs that keep checkpoints in their vaults, and when they go.
//!
//! | Ref | Kept |
//! |---|---|
//! | `refs/lasting/<name>` | Always |
//! | `refs/expiring/<time>-<name>` | For [`CHECKPOINT_AGE`] from that time |
//! | `refs/moved/<time>-<name>` | The same, unless its journal shows that somebody asked for it |

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use marina_engine::project::source::{Retention, TreeId};

use crate::git::{Format, Git, Id, Vault, bare, copy_objects};
use crate::limits::{CHECKPOINT_AGE, GC_TIME};
use crate::{Error, Workspace};

/// Where format 1 kept checkpoints: in the project's repository, or without one in this folder of its state.
const FIRST_NAMESPACE: &str = "refs/marina/checkpoints/";
const FIRST_VAULT: &str = "checkpoints.git";

impl Workspace {
    /// Keeps a snapshot as a checkpoint.
    /// The reference names the tree itself, since a commit would need an author.
    pub fn retain(&self, tree: &TreeId, name: &str, retention: Retention) -> Result<(), Error> {
        let stores = self.stores()?;
        let reference = match retention {
            Retention::Lasting => format!("refs/lasting/{name}"),
            Retention::Expiring => format!("refs/expiring/{}-{name}", seconds(SystemTime::now())),
        };
        stores.with_holder(tree, |store, id| match store.vault() {
            Some(vault) if store.missing([id])?.is_empty() => vault.put_ref(&reference, id),
            _ => Err(Error::UnknownTree(tree.0.clone())),
        })
    }

    /// Moves the checkpoints that format 1 kept elsewhere, such as in the project's repository.
    /// The old ones are removed only once their copies are durable, so after a crash this
    /// can be done again.
    pub fn move_checkpoints_home(&self) -> Result<(), Error> {
        let (stores, state_dir) = (self.stores()?, &self.places.state_dir);
        let ([vault, earlier_vault], first_vault) = (stores.vaults(), state_dir.join(FIRST_VAULT));
        if first_vault.join("HEAD").exists() {
            let refs = list(bare(&first_vault, "for-each-ref"), FIRST_NAMESPACE)?;
            // The ends of attempts are there too, with no ref.
            let git =
                bare(&first_vault, "cat-file").args(["--batch-all-objects", "--batch-check=%(objectname)"]);
            let objects = git.output()?.split(|&byte| byte == b'\n').filter_map(Id::parse).collect();
            take_in(earlier_vault, &first_vault, objects, &refs)?;
            let doomed = first_vault.join("HEAD");
            fs::remove_file(doomed)
                .and_then(|()| fs::remove_dir_all(&first_vault))
                .map_err(Error::io("remove", &first_vault))?;
        }
        let Some(repository) = stores.repository() else { return Ok(()) };
        let refs = list(repository.git("for-each-ref"), FIRST_NAMESPACE)?;
        if !refs.is_empty() {
            take_in(vault, &repository.common_dir, refs.iter().map(|(_, id)| *id).collect(), &refs)?;
            let deletions = refs.iter().map(|(name, id)| format!("delete {FIRST_NAMESPACE}{name} {id}\n"));
            update(repository.git("update-ref"), deletions)?;
        }
        Ok(())
    }
}

fn take_in(vault: &Vault, from: &Path, objects: Vec<Id>, refs: &[(String, Id)]) -> Result<(), Error> {
    vault.create()?;
    copy_objects(from, &vault.dir, objects)?;
    let now = seconds(SystemTime::now());
    update(
        vault.git("update-ref"),
        refs.iter().map(|(name, id)| format!("update refs/moved/{now}-{name} {id}\n")),
    )
}

/// Gives a project at its new place the checkpoints that it had at the old. Whatever is there now keeps them too.
pub fn follow_move(vaults: &Path, old: &Path, new: &Path) -> Result<(), Error> {
    for format in [Format::Sha1, Format::Sha256] {
        let [from, to] = [old, new].map(|project| Vault::of(vaults, project, format));
        if !from.exists() || from == to {
            continue;
        } else if !to.exists() && !old.exists() {
            fs::rename(&from.dir, &to.dir).map_err(Error::io("move", &from.dir))?;
            continue;
        }
        let refs = list(from.git("for-each-ref"), "refs/")?;
        to.create()?;
        copy_objects(&from.dir, &to.dir, refs.iter().map(|(_, id)| *id))?;
        update(to.git("update-ref"), refs.iter().map(|(name, id)| format!("update refs/{name} {id}\n")))?;
    }
    Ok(())
}

/// Removes a vault's expired checkpoints with the files that only they held, and says how many there were.
/// `was_asked_for` is given the name of a checkpoint from format 1.
pub fn expire(vault: &Path, now: SystemTime, was_asked_for: impl Fn(&str) -> bool) -> Result<usize, Error> {
    let is_expired = |reference: &str| {
        let (kind, rest) = reference.split_once('/')?;
        let (time, name) = rest.split_once('-')?;
        let age = Duration::from_secs(seconds(now).checked_sub(time.parse().ok()?)?);
        Some(age > CHECKPOINT_AGE && (kind == "expiring" || kind == "moved" && !was_asked_for(name)))
    };
    let mut refs = list(bare(vault, "for-each-ref"), "refs/")?;
    refs.retain(|(reference, _)| is_expired(reference) == Some(true));
    update(bare(vault, "update-ref"), refs.iter().map(|(name, id)| format!("delete refs/{name} {id}\n")))?;
    // A task that is under way has snapshots that no ref names yet.
    let git = Git::watched(vault, ["--bare".into()], "gc").args(["--quiet", "--prune=1.week.ago"]);
    git.time_limit(GC_TIME).output().map(|_| refs.len())
}

/// The refs under `prefix`, without it.
fn list(for_each_ref: Git, prefix: &str) -> Result<Vec<(String, Id)>, Error> {
    let output = for_each_ref.args(["--format=%(objectname) %(refname)", prefix]).output()?;
    let parse = |line: &str| {
        let (id, reference) = line.split_once(' ')?;
        Some((reference.strip_prefix(prefix)?.to_owned(), Id::parse(id.as_bytes())?))
    };
    Ok(String::from_utf8_lossy(&output).lines().filter_map(parse).collect())
}

fn update(update_ref: Git, orders: impl Iterator<Item = String>) -> Result<(), Error> {
    update_ref.args(["--stdin"]).stdin(orders.collect::<String>()).output().map(drop)
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}
