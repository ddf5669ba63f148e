//! Changing settings in the file, and nothing else in it.

use std::io;
use std::path::{Path, PathBuf};

use toml_edit::{Item, Value};

use super::file::{File, text_of};
use super::names;
use super::source::Source;
use crate::process::error::Error;
use crate::process::home;

/// Sets each variable's key, and returns the file's path. Afterwards only its owner can read it.
pub(crate) fn store(settings: &[(&str, String)]) -> Result<PathBuf, Error> {
    let path = super::path()?;
    let (name, before) = (path.to_string_lossy(), text_of(&path)?);
    let source = Source { name: &name, text: &before };
    let (file, mut document) = (File::read(&source)?, source.parse()?.into_mut());
    for (variable, text) in settings {
        let mut item = document.as_item_mut();
        for part in file.key_of(variable).unwrap_or_else(|| names::usual_key(variable)) {
            if item.is_none() {
                *item = toml_edit::table();
            }
            item = &mut item[&part];
        }
        let mut value = Value::from(text);
        if let Some(old) = item.as_value() {
            value.decor_mut().clone_from(old.decor());
        }
        *item = Item::Value(value);
    }
    let mut after = document.to_string();
    if before.contains("\r\n") {
        after = after.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    replace(&path, &after).map_err(Error::home(&path))?;
    Ok(path)
}

/// All at once, with mode 0600, and through a symbolic link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    home::create_private(folder)?;
    home::replace_file(&path, text)
}
