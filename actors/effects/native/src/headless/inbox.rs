//! Where an agent with no shell asks for pictures of pages. Git ignores the folder, and it goes with the turn.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use marina_engine::project::shot::{Batch, INBOX, Picture, Taken};
use serde_json::{Value, json};

const REQUEST: &str = ".request.json";
const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_REQUESTS: usize = 100;

pub(super) struct Inbox {
    folder: PathBuf,
    /// Each name with what it held at the last look.
    seen: BTreeMap<String, String>,
    /// The name and the content of each request. Its place here is its id.
    taken: Vec<(String, String)>,
}

impl Inbox {
    pub(super) fn open(directory: &Path) -> io::Result<Self> {
        let folder = directory.join(INBOX);
        fs::create_dir(&folder)?;
        let inbox = Self { folder, seen: BTreeMap::new(), taken: Vec::new() };
        inbox.put(".gitignore", b"*\n").map(|()| inbox)
    }

    /// A request counts once it has stayed the same from one look to the next, so that none is read half written.
    pub(super) fn look(&mut self) -> Vec<(u64, Batch)> {
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().to_str()?.strip_suffix(REQUEST)?.to_owned();
            let mut text = String::new();
            entry.file_type().ok().filter(fs::FileType::is_file)?;
            File::open(entry.path()).ok()?.take(MAX_REQUEST_BYTES).read_to_string(&mut text).ok()?;
            Some((name, text))
        };
        let present = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(read).collect();
        let mut batches = Vec::new();
        for (name, text) in std::mem::replace(&mut self.seen, present) {
            let is_new =
                self.taken.iter().rfind(|(known, _)| *known == name).is_none_or(|(_, old)| *old != text);
            if is_new && self.seen.get(&name) == Some(&text) && self.taken.len() < MAX_REQUESTS {
                let (id, batch) = (self.taken.len() as u64, Batch::from_json(&text));
                drop(fs::remove_file(self.folder.join(format!("{name}.result.json"))));
                self.taken.push((name, text));
                match batch {
                    Ok(batch) => batches.push((id, batch)),
                    Err(why) => self.answer(id, Err(why)),
                }
            }
        }
        batches
    }

    pub(super) fn answer(&self, id: u64, taken: Result<Vec<Taken>, String>) {
        let Some((name, _)) = self.taken.get(id as usize) else { return };
        let row = |(number, (page, picture)): (usize, Taken)| {
            let file = format!("{name}-{number}.png");
            let save = |Picture { png, notes, .. }| {
                self.put(&file, &png).map(|()| notes).map_err(|why| why.to_string())
            };
            match picture.and_then(save) {
                Ok(notes) => {
                    json!({"page": page, "ok": true, "path": self.folder.join(file), "notes": notes})
                }
                Err(why) => json!({"page": page, "ok": false, "error": why}),
            }
        };
        let result = match taken.map(|taken| (1..).zip(taken).map(row).collect::<Vec<Value>>()) {
            Ok(rows) => json!({"ok": rows.iter().all(|row| row["ok"] == true), "results": rows}),
            Err(why) => json!({"ok": false, "error": why}),
        };
        drop(self.put(&format!("{name}.result.json"), result.to_string().as_bytes()));
    }

    /// Writes a file in the inbox, and follows no link that the agent has left.
    fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        if self.folder.is_symlink() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        Ok(file.persist(self.folder.join(name)).map(drop)?)
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.folder));
    }
}
