//! What both renderers do with a draft: keys, pastes, further lines and history.

mod continuation;
mod history;
mod keys;
mod marks;
mod outside;
mod pastes;

pub(super) use self::continuation::Continuation;
pub(super) use self::history::History;
pub(super) use self::keys::{Burst, Deferred, Keys, discard_input, is_input_waiting};
pub(super) use self::outside::{clipboard_image, edited};
pub(super) use self::pastes::Pastes;
