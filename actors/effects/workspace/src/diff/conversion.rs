//! What Git would do to a working file on its way into a commit, done without running any filter.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::Error;
use crate::files::text::{self, CRLF, LF};
use crate::git::{Git, Repository, records};

/// The settings that decide whether a working file counts as changed.
pub(crate) struct Settings {
    autocrlf: bool,
    pub(super) trusts_executable_bit: bool,
    filter_keys: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Endings {
    Kept,
    Normalised,
    /// Normalised unless the file is binary or was committed with CRLF.
    Auto,
}

impl Settings {
    pub(crate) fn load(repository: &Repository) -> Result<Self, Error> {
        let pattern = r"^(core\.(autocrlf|filemode)|filter\..*\.(clean|smudge|process|required))$";
        let git = repository.git("config").args(["-z", "--type=bool-or-str", "--get-regexp", pattern]);
        let mut settings = Self { autocrlf: false, trusts_executable_bit: true, filter_keys: Vec::new() };
        for record in records(&git.answer()?.unwrap_or_default()) {
            let mut fields = record.splitn(2, |&byte| byte == b'\n');
            let (key, enabled) = (fields.next().unwrap_or_default(), fields.next() != Some(b"false"));
            match key {
                b"core.autocrlf" => settings.autocrlf = enabled,
                b"core.filemode" => settings.trusts_executable_bit = enabled,
                key => settings.filter_keys.push(OsStr::from_bytes(key).into()),
            }
        }
        Ok(settings)
    }

    /// Options that turn off every filter. Git has no single switch for that.
    pub(crate) fn without_filters(&self) -> impl Iterator<Item = OsString> {
        self.filter_keys.iter().map(|key| Git::blank(key))
    }

    pub(crate) fn endings<'p>(
        &self,
        repository: &Repository,
        paths: &[&'p Path],
    ) -> Result<HashMap<&'p Path, Endings>, Error> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let input: Vec<_> = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect();
        let git = repository.git("check-attr").args(["-z", "--stdin", "text", "eol"]);
        let output = git.stdin(input.concat()).output()?;
        // Each path gets two answers, and each answer is a path, an attribute and a value.
        let values: Vec<_> = records(&output).skip(2).step_by(3).collect();
        let endings = values.chunks(2).map(|values| match values {
            [b"unset", _] => Endings::Kept,
            [b"auto", _] => Endings::Auto,
            [b"set", _] | [_, b"lf" | b"crlf"] => Endings::Normalised,
            _ if self.autocrlf => Endings::Auto,
            _ => Endings::Kept,
        });
        Ok(paths.iter().copied().zip(endings).collect())
    }
}

impl Endings {
    /// `committed` with CRLF, if Git has given the working file those.
    pub(crate) fn undo(self, committed: &[u8], working: &[u8]) -> Option<Vec<u8>> {
        let has_crlf = |bytes| memchr::memmem::find(bytes, CRLF).is_some();
        let is_converted = self != Self::Kept && has_crlf(working) && !has_crlf(committed);
        (is_converted && !text::is_binary(committed)).then(|| text::with_endings(committed, || CRLF))
    }

    pub(super) fn apply(self, working: Vec<u8>, committed: &[u8]) -> Vec<u8> {
        let is_exempt = || text::is_binary(&working) || memchr::memmem::find(committed, CRLF).is_some();
        match self {
            Self::Kept => working,
            Self::Auto if is_exempt() => working,
            Self::Auto | Self::Normalised => text::with_endings(&working, || LF),
        }
    }
}
