//! The `code` verbs for working on a project.

mod attempts;
mod changes;
mod checks;
mod conversation;
mod customs;
mod diff_page;
mod files;
mod judging;
mod models;
mod readiness;
mod records;
mod reviews;
mod sessions;
mod shell;
mod status;
mod tools;

pub use self::attempts::*;
pub use self::changes::*;
pub use self::checks::*;
pub use self::conversation::*;
pub use self::customs::*;
pub use self::diff_page::*;
pub use self::files::*;
pub use self::judging::*;
pub use self::models::*;
pub use self::readiness::*;
pub use self::records::*;
pub use self::reviews::*;
pub use self::sessions::*;
pub use self::shell::*;
pub use self::status::*;
pub use self::tools::*;
