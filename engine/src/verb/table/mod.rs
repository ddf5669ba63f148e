//! Every command, with its syntax, its gate and what it may do.

mod automations;
pub(super) mod code;
mod comments;
mod sandbox;
mod team;
mod views;
mod workers;
mod world;

use super::arguments::{Arguments, Form, Param};
use super::{Family, Fault, Reach, Request, Verb};
use crate::base::gate::Gate;

const OPEN: Option<Gate> = None;
const EXEC: Option<Gate> = Some(Gate::Exec);
const OPERATE: Option<Gate> = Some(Gate::Operate);
const TEXT: Param = required("text", "text", Form::Text);

pub static VERBS: Table = Table([
    code::ROWS,
    team::ROWS,
    workers::ROWS,
    sandbox::ROWS,
    world::ROWS,
    automations::ROWS,
    comments::ROWS,
    views::ROWS,
]);

pub struct Table([&'static [Verb]; 8]);

impl Table {
    pub fn iter(&self) -> impl Iterator<Item = &'static Verb> + Clone + use<> {
        self.0.into_iter().flatten()
    }

    pub fn of(&self, family: Family) -> impl Iterator<Item = &'static Verb> + Clone + use<> {
        self.iter().filter(move |verb| verb.family == family)
    }
}

const fn required(field: &'static str, label: &'static str, form: Form) -> Param {
    Param { field, label, form, required: true }
}

const fn optional(field: &'static str, label: &'static str, form: Form) -> Param {
    Param { field, label, form, required: false }
}

/// The gate is an argument, so that no verb exists without stating it.
const fn verb(
    name: &'static str,
    gate: Option<Gate>,
    reach: Reach,
    params: &'static [Param],
    build: fn(&Arguments) -> Result<Request, Fault>,
    help: &'static str,
) -> Verb {
    let (immediate, targetable, free_text, tool, for_agents) = (false, false, false, false, false);
    Verb {
        family: Family::Code,
        is_in_project: true,
        is_for_screens: false,
        for_agents,
        name,
        help,
        gate,
        reach,
        immediate,
        targetable,
        aliases: &[],
        free_text,
        tool,
        params,
        build,
    }
}

impl Verb {
    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn immediate(self) -> Self {
        Self { immediate: true, ..self }
    }

    const fn targetable(self) -> Self {
        Self { targetable: true, ..self }
    }

    const fn free_text(self) -> Self {
        Self { free_text: true, ..self }
    }

    const fn tool(self) -> Self {
        Self { tool: true, for_agents: true, ..self }
    }

    const fn for_agents(self) -> Self {
        Self { for_agents: true, ..self }
    }

    const fn not_for_agents(self) -> Self {
        Self { for_agents: false, ..self }
    }

    const fn for_screens(self) -> Self {
        Self { is_for_screens: true, for_agents: false, ..self }
    }

    const fn anywhere(self) -> Self {
        Self { is_in_project: false, ..self }
    }
}
