//! Marina's own agents: the loop of an attempt's assignee, and those that wake on messages.

mod ask;
mod calls;
mod context;
mod helper;
mod hooks;
pub(crate) mod instructions;
mod orientation;
mod prompt;
mod tool_uses;
mod waking;
mod work;

pub(crate) use self::ask::insist_aside;
pub(crate) use self::context::{SHORT_CONVERSATION_TOKENS, compact, fixed_tokens};
pub(crate) use self::helper::consult;
pub(crate) use self::hooks::screen;
pub(crate) use self::orientation::{Bearings, orientation};
pub(crate) use self::prompt::{brief, data_briefing};
pub(crate) use self::waking::wake;
pub(crate) use self::work::work;
