//! The stored trees of a simulated folder.

use marina_actors::runtime::seams::Trees;
use marina_engine::base::refusal::Refusal;
use marina_engine::evidence::proof::Variants;
use marina_engine::evidence::uncleared::{Content, Uncleared};
use marina_engine::project::check::Step;
use marina_engine::project::diff::Diff;
use marina_engine::project::ownership::{Act, FileVersion, Rewrite, Share};
use marina_engine::project::source::*;

use super::folder::*;
use crate::simulation::timeline::{Effect, Seen};

impl Trees for Place {
    fn digests(&self, _: &[String]) -> Result<Vec<FileDigest>, Refusal> {
        unsimulated()
    }

    fn snapshot(&self) -> Result<Snapshot, Refusal> {
        Ok(Snapshot { tree: tree_of(&self.files()), nested: Vec::new(), left_out: Vec::new() })
    }

    fn capture(&self) -> Result<Capture, Refusal> {
        Ok(Capture {
            tree: tree_of(&self.files()),
            base: None,
            repository: "/".to_owned(),
            subfolder: String::new(),
        })
    }

    fn is_retained(&self, _: &Candidate) -> Result<bool, Refusal> {
        Ok(true)
    }

    fn compare(&self, from: &TreeId, to: &TreeId, _: Option<&str>) -> Result<Diff, Refusal> {
        Ok(diff(&files_of(from), &files_of(to)))
    }

    fn absent_from(&self, tree: &TreeId, paths: Vec<String>) -> Result<Vec<String>, Refusal> {
        Ok(paths.into_iter().filter(|path| !files_of(tree).contains_key(path)).collect())
    }

    fn files_at(&self, tree: &TreeId, paths: &[String]) -> Result<Vec<Content>, Refusal> {
        Ok(paths.iter().map(|path| files_of(tree).remove(path).map(String::into_bytes)).collect())
    }

    fn with_files(&self, tree: &TreeId, files: Vec<(String, Content)>) -> Result<TreeId, Refusal> {
        let mut all = files_of(tree);
        for (path, content) in files {
            match content {
                Some(bytes) => all.insert(path, String::from_utf8(bytes).unwrap()),
                None => all.remove(&path),
            };
        }
        Ok(tree_of(&all))
    }

    /// Any two changes to one file overlap here.
    fn share(&self, _: &TreeId, end: &TreeId, acts: &[Act]) -> Result<Share, Refusal> {
        let (mut share, mut files) = (Share::all_between(end.clone(), end.clone()), files_of(end));
        for act in acts.iter().rev() {
            let rewrites = match act {
                Act::Write(rewrites) => rewrites.clone(),
                Act::Command { before, after } => {
                    rewrites(&files_of(before), &files_of(after.as_ref().unwrap_or(end)))
                }
                Act::Check { .. } => Vec::new(),
            };
            for Rewrite { path, before, after } in rewrites {
                let now = files.remove(&path).map(FileVersion);
                share.entangled.extend((now != before && now != after).then(|| path.clone()));
                files.extend(before.map(|FileVersion(text)| (path, text)));
            }
        }
        share.written = writes(&files, &files_of(end)).into_iter().map(|write| write.path).collect();
        Ok(Share { before: tree_of(&files), ..share })
    }

    fn head_tree(&self) -> Result<Option<TreeId>, Refusal> {
        Ok(None)
    }

    fn uncleared(&self) -> Result<Uncleared, Refusal> {
        Ok(self.machine.lock().disk.uncleared.get(&self.root).cloned().unwrap_or_default())
    }

    fn update_uncleared(
        &self,
        change: &mut dyn FnMut(&mut Uncleared) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut uncleared = self.uncleared()?;
        change(&mut uncleared)?;
        self.machine.lock().disk.uncleared.insert(self.root.clone(), uncleared);
        Ok(())
    }

    fn variants(&self, start: &TreeId, now: &TreeId, _: &[Step], _: &[String]) -> Result<Variants, Refusal> {
        let (start, now) = (files_of(start), files_of(now));
        Ok(Variants {
            changed_tests: (start["test.py"] != now["test.py"])
                .then(|| "test.py".to_owned())
                .into_iter()
                .collect(),
            changed_configuration: Vec::new(),
            ignored: Vec::new(),
            kept: tree_of(&with_test_of(&now, &start)),
            early: tree_of(&with_test_of(&start, &now)),
        })
    }

    fn retain(&self, _: &TreeId, _: &str, _: Retention) -> Result<(), Refusal> {
        self.machine.see(Seen::Began(Effect::Checkpoint));
        Ok(())
    }

    fn retain_candidate(&self, capture: &Capture, name: &str) -> Result<Candidate, Refusal> {
        Ok(Candidate { capture: capture.clone(), reference: name.to_owned(), commit: name.to_owned() })
    }

    fn retire(&self, _: &Candidate) -> Result<(), Refusal> {
        Ok(())
    }
}
