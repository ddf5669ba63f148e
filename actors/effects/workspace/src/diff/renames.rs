//! Pairs a deleted file with a new one that has most of its lines.

use std::collections::HashSet;

/// With more deleted or new files than these, the rest are not paired.
const MAX_FILES: usize = 400;
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Candidates {
    deleted: Vec<File>,
    added: Vec<File>,
    bytes: usize,
}

pub(super) struct File {
    pub(super) path: String,
    pub(super) bytes: Vec<u8>,
}

impl Candidates {
    pub(super) fn add(&mut self, path: &str, bytes: &[u8], is_deleted: bool) {
        let files = if is_deleted { &mut self.deleted } else { &mut self.added };
        if !bytes.is_empty() && files.len() < MAX_FILES && self.bytes + bytes.len() <= MAX_BYTES {
            self.bytes += bytes.len();
            files.push(File { path: path.to_owned(), bytes: bytes.to_vec() });
        }
    }

    /// Each deleted file with its successor. The most alike are paired first.
    pub(super) fn pairs(&self) -> Vec<(&File, &File)> {
        if self.deleted.is_empty() {
            return Vec::new();
        }
        let (before, after) =
            (Vec::from_iter(self.deleted.iter().map(lines)), Vec::from_iter(self.added.iter().map(lines)));
        let mut alike = Vec::new();
        for (from, old) in before.iter().enumerate() {
            for (to, new) in after
                .iter()
                .enumerate()
                .filter(|(_, new)| new.len().min(old.len()) * 2 > new.len().max(old.len()))
            {
                let percent = old.intersection(new).count() * 100 / old.len().max(new.len());
                alike.extend((percent > 50).then_some((100 - percent, from, to)));
            }
        }
        alike.sort_unstable();
        let (mut sources, mut targets) = (HashSet::new(), HashSet::new());
        alike.retain(|(_, from, to)| !sources.contains(from) && targets.insert(*to) && sources.insert(*from));
        alike.into_iter().map(|(_, from, to)| (&self.deleted[from], &self.added[to])).collect()
    }
}

fn lines(file: &File) -> HashSet<&[u8]> {
    file.bytes.split_inclusive(|&byte| byte == b'\n').collect()
}
