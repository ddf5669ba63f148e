//! All that a job's agent printed, for finding out why it failed.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use marina_process::{SHORTEST_SECRET_BYTES, make_room, names_credential};

const KEPT_LOGS: usize = 10;
const MAX_LOG_BYTES: usize = 16 << 20;

pub(super) struct Log {
    file: File,
    secrets: Vec<String>,
    room_bytes: usize,
}

impl Log {
    /// The oldest make way for it.
    pub(super) fn create(
        folder: &Path,
        name: &str,
        environment: &[(OsString, OsString)],
    ) -> io::Result<Self> {
        make_room(folder, KEPT_LOGS)?;
        let secrets = environment
            .iter()
            .filter(|(name, value)| names_credential(name) && value.len() >= SHORTEST_SECRET_BYTES)
            .map(|(_, value)| value.to_string_lossy().into_owned());
        let file = File::create(folder.join(format!("{name}.log")))?;
        Ok(Self { file, secrets: secrets.collect(), room_bytes: MAX_LOG_BYTES })
    }

    /// Takes whole lines, so that no secret is split. A log that cannot be written stops no job.
    pub(super) fn write(&mut self, lines: &[u8]) {
        if self.room_bytes == 0 {
            return;
        }
        let text = String::from_utf8_lossy(lines).into_owned();
        let text = self.secrets.iter().fold(text, |text, secret| text.replace(secret, "[secret]"));
        self.room_bytes = self.room_bytes.saturating_sub(text.len());
        let text = if self.room_bytes == 0 { "[The rest is left out.]\n" } else { &text };
        drop(self.file.write_all(text.as_bytes()));
    }
}

#[test]
fn ten_are_kept_and_hold_no_key() {
    let folder = tempfile::tempdir().unwrap();
    let environment = [("SOME_API_KEY".into(), "sk-0123456789".into())];
    for number in 0..12 {
        Log::create(folder.path(), &format!("{number:02}"), &environment)
            .unwrap()
            .write(b"a sk-0123456789\n");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 10);
    assert_eq!(std::fs::read_to_string(folder.path().join("11.log")).unwrap(), "a [secret]\n");
}
