//! Published desks. A canvas holds references only, so publishing shows nobody what they could not read already.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::aggregate::{Aggregate, Fact, Stamp, Timestamp};
use crate::base::ids::{Label, Name, SessionId, TaskId};
use crate::base::limits;
use crate::base::refusal::{CanvasFault, Refusal};

/// Every world has this canvas.
const MAIN: &str = "main";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Canvases {
    canvases: BTreeMap<Label, Canvas>,
    last_node: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Canvas {
    pub creator: Name,
    /// Oldest first.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    /// Unique in the world, and never given again.
    pub id: u64,
    pub by: Name,
    pub at: Timestamp,
    pub desk: Publication,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Publication {
    pub session: SessionId,
    pub task: Option<TaskId>,
    pub participant: Option<Name>,
}

#[derive(Debug)]
pub enum Command {
    Create(Label),
    Publish(Label, Publication),
    /// Without a node, the canvas itself.
    Remove {
        canvas: Label,
        node: Option<u64>,
        is_operator: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
pub enum Event {
    CanvasCreated(Label),
    CanvasRemoved(Label),
    DeskPublished { canvas: Label, id: u64, desk: Publication },
    DeskWithdrawn { canvas: Label, id: u64 },
}

impl Default for Canvases {
    fn default() -> Self {
        let main = Canvas { creator: Name::system(), nodes: Vec::new() };
        Self { canvases: [(Label(MAIN.to_owned()), main)].into(), last_node: 0 }
    }
}

impl Canvases {
    pub fn all(&self) -> &BTreeMap<Label, Canvas> {
        &self.canvases
    }

    pub fn node(&self, canvas: &Label, id: u64) -> Result<&Node, CanvasFault> {
        let found = self.canvas(canvas)?.nodes.iter().find(|node| node.id == id);
        found.ok_or_else(|| CanvasFault::NoNode(canvas.clone(), id))
    }

    fn canvas(&self, name: &Label) -> Result<&Canvas, CanvasFault> {
        self.canvases.get(name).ok_or_else(|| CanvasFault::Unknown(name.clone()))
    }

    fn remove(
        &self,
        canvas: Label,
        node: Option<u64>,
        may: impl Fn(&Name) -> bool,
    ) -> Result<Event, CanvasFault> {
        let Canvas { creator, nodes } = self.canvas(&canvas)?;
        let (owner, event) = match node {
            Some(id) => (&self.node(&canvas, id)?.by, Event::DeskWithdrawn { canvas, id }),
            None if canvas.0 == MAIN => return Err(CanvasFault::Stays(canvas, "every world has it")),
            None if !nodes.is_empty() => return Err(CanvasFault::Stays(canvas, "it has desks")),
            None => (creator, Event::CanvasRemoved(canvas)),
        };
        if may(owner) { Ok(event) } else { Err(CanvasFault::NotYours(owner.clone())) }
    }
}

impl Aggregate for Canvases {
    const KIND: &'static str = "canvases";
    type Command = Command;
    type Event = Event;

    fn decide(&self, command: Command, stamp: &Stamp) -> Result<Vec<Event>, Refusal> {
        Ok(vec![match command {
            Command::Create(name) if self.canvases.contains_key(&name) => {
                return Err(CanvasFault::Exists(name).into());
            }
            Command::Create(name) => {
                Refusal::unless_room(self.canvases.len(), limits::CANVASES, "canvases")?;
                Event::CanvasCreated(name)
            }
            Command::Publish(canvas, desk) => {
                let desks = self.canvas(&canvas)?.nodes.len();
                Refusal::unless_room(desks, limits::DESKS_PER_CANVAS, "desks on that canvas")?;
                Event::DeskPublished { canvas, id: self.last_node + 1, desk }
            }
            Command::Remove { canvas, node, is_operator } => {
                self.remove(canvas, node, |owner| is_operator || *owner == stamp.by)?
            }
        }])
    }

    fn evolve(&mut self, event: &Event, Stamp { by, at }: &Stamp) {
        match event.clone() {
            Event::CanvasCreated(name) => {
                self.canvases.insert(name, Canvas { creator: by.clone(), nodes: Vec::new() });
            }
            Event::CanvasRemoved(name) => drop(self.canvases.remove(&name)),
            Event::DeskPublished { canvas, id, desk } => {
                self.last_node = id;
                let node = Node { id, by: by.clone(), at: *at, desk };
                self.canvases.entry(canvas).and_modify(|canvas| canvas.nodes.push(node));
            }
            Event::DeskWithdrawn { canvas, id } => {
                self.canvases.entry(canvas).and_modify(|canvas| canvas.nodes.retain(|node| node.id != id));
            }
        }
    }
}

impl Fact for Event {
    fn kind(&self) -> &'static str {
        self.into()
    }
}
