//! Takes an attempt's acts back out of a snapshot, to see which of its changes are the attempt's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use marina_engine::project::ownership::{Act, Share};
use marina_engine::project::source::{Retention, TreeId};

use crate::change::carry_over;
use crate::files::ignore_rules::IgnoreRules;
use crate::git::{Id, Item, Kind, Mode, Store, Stores, Tree};
use crate::history::amend::make_room;
use crate::paths::{parents, shown};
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
        if acts.is_empty() && start == end {
            return Ok(Share::all_between(end.clone(), end.clone()));
        }
        let (first, mut after) = (stores.tree(start)?, stores.tree(end)?);
        let is_source = |path: &Path| first.items.contains_key(path) || after.items.contains_key(path);
        let moves =
            acts.iter().map(|act| self.moves(stores, act, &is_source)).collect::<Result<Vec<_>, _>>()?;
        let of = |is_kind: fn(&Act) -> bool| {
            acts.iter().zip(&moves).filter(move |(act, _)| is_kind(act)).flat_map(|(_, moves)| moves)
        };
        let paths = |is_kind| of(is_kind).map(|step| step.path.as_path()).collect();
        let last: BTreeMap<_, _> =
            of(|act| !matches!(act, Act::Check { .. })).map(|step| (&step.path, step.after)).collect();
        let mut ignored = BTreeSet::new();
        for (&path, last) in
            last.iter().filter(|(path, _)| !after.items.contains_key(**path)).collect::<Vec<_>>()
        {
            if let Some(last) = last
                && root.files().stat(path)?.is_some()
            {
                after.items.insert(path.clone(), *last);
                ignored.insert(path.as_path());
            } else if !first.items.contains_key(path) {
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
            written: among_own(paths(|act| matches!(act, Act::Write(_)))),
            by_commands: among_own(paths(|act| matches!(act, Act::Command { .. }))),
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

impl Workspace {
    /// A command that has no end has made what is there now, but for the files that changed after a crash had cut it
    /// short. `is_source` says whether the attempt's first or last snapshot has a path.
    fn moves(
        &self,
        stores: &Stores,
        act: &Act,
        is_source: &dyn Fn(&Path) -> bool,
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
            Act::Check { before, after, by_products } => (before, after.clone(), Some(by_products)),
            Act::Command { before, after: Some(after) } => (before, after.clone(), None),
            Act::Command { before, after: None } => (before, self.survey()?.tree, None),
        };
        if *before == after {
            return Ok(Vec::new());
        }
        let (before, after) = (stores.tree(before)?, stores.tree(&after)?);
        let (old_rules, new_rules) = (IgnoreRules::of(&before)?, IgnoreRules::of(&after)?);
        // A file seems to come or go when a survey has not looked at its place, though nobody has touched it.
        let is_unseen = |tree: &Tree, rules: &IgnoreRules, path: &Path| {
            let is_unsaved = |place: &Path| tree.items.get(place).is_some_and(|item| item.is_unsaved());
            is_unsaved(path) || parents(path).any(is_unsaved) && (rules.ignore(path) || !is_source(path))
        };
        let paths = before.differences(&after).into_iter().filter(|path| {
            only.is_none_or(|only| only.contains(&shown(path)))
                // The fence has put it there, and a person may have written it.
                && path.extension().is_none_or(|ending| ending != "set-aside")
                && !(act.is_running() && self.is_later(path))
                && !is_unseen(&before, &old_rules, path)
                && !is_unseen(&after, &new_rules, path)
        });
        let at = |tree: &Tree, path: &Path| tree.items.get(path).copied();
        Ok(paths
            .map(|path| Move { path: path.into(), before: at(&before, path), after: at(&after, path) })
            .collect())
    }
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
