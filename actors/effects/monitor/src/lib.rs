//! Noticing that files or a URL have changed. Nothing here keeps time: when to ask, and how long to wait for
//! a burst of changes to end, is the caller's to say.

mod files;
mod index;
mod pages;

pub use self::files::{Trees, Watch};
pub use self::pages::Pages;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The folder cannot be watched: {0}")]
    Watch(#[from] notify::Error),
    #[error("The folder has over {0} files to watch. Add the generated ones to .gitignore.")]
    TooManyFiles(usize),
    #[error("The URL does not answer: {0}.")]
    Request(String),
    #[error("The URL answers with over {0} MiB, which is the limit.")]
    TooLong(usize),
}
