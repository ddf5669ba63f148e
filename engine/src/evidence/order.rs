//! What a verification is asked to check, and how.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::project::options::Options;
use crate::project::recipe::Recipe;

/// What is to be checked, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckOrder {
    pub target: Target,
    pub recipe: Recipe,
    pub options: Options,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Live,
    Candidate,
    Delivery { manifest: String },
}

/// The command that repeats it.
impl fmt::Display for CheckOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Live => write!(f, "code verify{}", self.options),
            Target::Candidate => write!(f, "code verify candidate{}", self.options),
            Target::Delivery { manifest } => {
                write!(f, "code verify delivery manifest:{}{}", shell_words::quote(manifest), self.options)
            }
        }
    }
}
