//! Takes an attempt's acts back out of a snapshot, to see which of its changes are the attempt's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use marina_engine::project::ownership::{Act, Share};
use marina_engine::project::source::{Retention, TreeId};

use super::heartbeat;
use crate::change::carry_over;
use crate::files::ignore_rules::IgnoreRules;
use crate::git::{Id, Item, Kind, Mode, Store, Stores, Tree};
use crate::history::amend::make_room;
use crate::paths::shown;
use crate::{Error, Workspace};

/// What one act did to one file.
struct Move {
    path: PathBuf,
    before: Option<Item>,
    after: Option<Item>,
}

/// A tree from which acts are being taken out.
struct Reversal<'a> {
    stores: &'a Stores,
    tree: Tree<'a>,
    /// Files that a merge has made, which are not stored yet.
    merged: Vec<(Id, Vec<u8>)>,
    entangled: BTreeSet<PathBuf>,
}

impl Workspace {
    /// Which of the differences between two snapshots come of `acts`. The trees that say so are kept as checkpoints are.
    pub fn share(&self, start: &TreeId, end: &TreeId, acts: &[Act]) -> Result<Share, Error> {
        let (root, stores) = (self.open()?, &self.stores()?);
        let is_later =
            &|path: &Path| heartbeat::is_later(&self.places.root.join(path), &self.places.state_dir);
        if acts.is_empty() && start == end {
            return Ok(Share::all_between(end.clone(), end.clone()));
        }
        let (first, mut after) = (stores.tree(start)?, stores.tree(end)?);
        let moves =
            acts.iter().map(|act| moves(stores, act, end, is_later)).collect::<Result<Vec<_>, _>>()?;
        let of = |is_kind: fn(&Act) -> bool| {
            acts.iter().zip(&moves).filter(move |(act, _)| is_kind(act)).flat_map(|(_, moves)| moves)
        };
        let written: BTreeMap<_, _> =
            of(|act| matches!(act, Act::Write(_))).map(|step| (&step.path, step.after)).collect();

        let mut ignored = BTreeSet::new();
        for (&path, last) in &written {
            if let Some(last) = last.filter(|_| !after.items.contains_key(path))
                && root.files().stat(path)?.is_some()
            {
                after.items.insert(path.clone(), last);
                ignored.insert(path.as_path());
            }
        }
        let tree = Tree { store: after.store, items: after.items.clone() };
        let mut reversal = Reversal { stores, tree, merged: Vec::new(), entangled: BTreeSet::new() };
        moves.iter().rev().flatten().for_each(|step| reversal.take_out(step));
        let Reversal { tree: before, merged, entangled, .. } = reversal;

        let own: BTreeSet<&Path> = before.differences(&after).into_iter().collect();
        let among_own = |paths: BTreeSet<&Path>| paths.intersection(&own).map(|path| shown(path)).collect();
        let by_others = first.differences(&before).into_iter().filter(|path| !ignored.contains(path));
        let by_others: BTreeSet<&Path> = by_others.chain(entangled.iter().map(PathBuf::as_path)).collect();
        let share = Share {
            before: before.store.put_tree(&before.items, &merged)?,
            after: if ignored.is_empty() { end.clone() } else { after.store.put_tree(&after.items, &[])? },
            written: among_own(written.keys().map(|path| path.as_path()).collect()),
            by_commands: among_own(
                of(|act| matches!(act, Act::Command { .. })).map(|step| step.path.as_path()).collect(),
            ),
            entangled: among_own(entangled.iter().map(PathBuf::as_path).collect()),
            by_others: by_others.into_iter().map(shown).collect(),
            ignored: among_own(ignored),
        };
        let mut trees = BTreeSet::from([&share.before, &share.after, end]);
        trees.remove(start);
        trees.into_iter().try_for_each(|tree| self.retain(tree, &tree.0, Retention::Expiring))?;
        Ok(share)
    }
}

/// A command that a crash cut short has made what `end` shows, but for the files that changed later.
fn moves(
    stores: &Stores,
    act: &Act,
    end: &TreeId,
    is_later: &dyn Fn(&Path) -> bool,
) -> Result<Vec<Move>, Error> {
    let (before, after, only) = match act {
        Act::Write(rewrites) => {
            let item = |version: &Option<_>| version.as_ref().and_then(Item::of_version);
            let moves = rewrites.iter().map(|it| Move {
                path: (&it.path).into(),
                before: item(&it.before),
                after: item(&it.after),
            });
            return Ok(moves.collect());
        }
        Act::Check { before, after, by_products } => (before, after, Some(by_products)),
        Act::Command { before, after } => (before, after.as_ref().unwrap_or(end), None),
    };
    if before == after {
        return Ok(Vec::new());
    }
    let (before, after) = (stores.tree(before)?, stores.tree(after)?);
    let (old_rules, new_rules) = (IgnoreRules::of(&before)?, IgnoreRules::of(&after)?);
    let step = |path: &Path| Move {
        path: path.into(),
        before: before.items.get(path).copied(),
        after: after.items.get(path).copied(),
    };
    // A change to the ignore rules makes files come and go that nobody has touched.
    let is_real = |step: &Move| {
        (step.before.is_some() || !old_rules.ignore(&step.path))
            && (step.after.is_some() || !new_rules.ignore(&step.path))
    };
    let paths = before
        .differences(&after)
        .into_iter()
        .filter(|path| only.is_none_or(|only| only.contains(&shown(path))));
    Ok(paths.filter(|path| !(act.is_running() && is_later(path))).map(step).filter(is_real).collect())
}

impl Reversal<'_> {
    fn take_out(&mut self, Move { path, before, after }: &Move) {
        let now = self.tree.items.get(path).copied();
        let wanted = match now {
            _ if now == *before => return,
            _ if now == *after => *before,
            _ => self.merge(path, [now, *after, *before]).or_else(|| {
                self.entangled.insert(path.clone());
                *before
            }),
        };
        self.tree.items.remove(path);
        // An act from before `git init` may use another hash function, which no tree can mix in.
        if let Some(item) = wanted.filter(|item| item.id.format() == self.tree.store.format()) {
            make_room(&mut self.tree.items, path);
            self.tree.items.insert(path.clone(), item);
        }
    }

    /// The first of `items`, with the change from the second to the third made in it.
    fn merge(&mut self, path: &Path, items: [Option<Item>; 3]) -> Option<Item> {
        let [now, from, to] = items.map(|item| Some((item?.mode, self.bytes(path, item?)?)));
        let (mode, bytes) = carry_over(&now?, &from?, &to?)?;
        let id = self.tree.store.format().id(Kind::Blob, &bytes);
        self.merged.push((id, bytes));
        Some(Item { mode, id })
    }

    fn bytes(&self, path: &Path, Item { mode, id }: Item) -> Option<Vec<u8>> {
        let made = self.merged.iter().find(|(own, _)| *own == id).map(|(_, bytes)| bytes.clone());
        let stored = |store: Store| store.blobs([id]).ok()?[&id].load(path).ok();
        made.or_else(|| stored(self.stores.private()).filter(|_| mode != Mode::Submodule))
    }
}
