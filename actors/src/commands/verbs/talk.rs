//! Looking around, and talking: to everyone, to one resident, or in a channel.

use marina_engine::base::ids::{Label, Name};
use marina_engine::base::refusal::Refusal;
use marina_engine::reply::{Notice, Presence, Spoken, WorldReply};
use marina_engine::verb::Talk;
use marina_engine::world::channel::{Action, Channel};
use marina_engine::world::inbox::Inbox;
use marina_engine::world::{self, List};

use crate::context::Caller;
use crate::context::audience::from_the_world;
use crate::world::mail;

pub(super) async fn handle(caller: &Caller, request: Talk) -> Result<WorldReply, Refusal> {
    let (shared, name, world) = (&caller.shared, &caller.name, caller.shared.world().await?);
    Ok(match request {
        Talk::Look => {
            let open_tasks =
                shared.board().await?.read(|board| board.postings().filter(|task| !task.has_ended()).count());
            let present = present(caller).await?.len();
            world.read(|world| WorldReply::Look {
                you: name.clone(),
                residents: world.names().len(),
                present,
                channels: world.listed(List::Channels).count(),
                open_tasks,
                crews: world.listed(List::Crews).count(),
            })
        }
        Talk::Who => WorldReply::Who { present: present(caller).await? },
        Talk::Help(command) => WorldReply::Help { command },
        Talk::Say(text) => {
            chat(caller, &shared.audience.present(|_| true), None, &text);
            WorldReply::Said { text }
        }
        Talk::Tell { to, text } => {
            let to = world.read(|world| world.resolve(&to))?;
            WorldReply::Told { delivery: mail::tell(caller, &to, text).await?, to }
        }
        Talk::Inbox { before } => {
            let (letters, older) =
                shared.actors.get::<Inbox>(&name.0).await?.read(|inbox| inbox.page(before));
            let shown_through = letters.last().filter(|_| before.is_none()).map_or(0, |letter| letter.number);
            WorldReply::Inbox { letters, older, shown_through }
        }
        Talk::Channel(label, action) => in_channel(caller, label, action).await?,
        Talk::History(label, count) => {
            let messages = shared.actors.get::<Channel>(&label.0).await?.read(|channel| {
                let history = channel.history(&label, name)?;
                let latest = history.iter().skip(history.len().saturating_sub(count));
                Ok::<_, Refusal>(
                    latest
                        .map(|(stamp, text)| Spoken {
                            from: stamp.by.clone(),
                            at: stamp.at,
                            text: text.clone(),
                        })
                        .collect(),
                )
            })?;
            WorldReply::History { channel: label, messages }
        }
        Talk::Channels => WorldReply::Channels {
            channels: world.read(|world| world.listed(List::Channels).cloned().collect()),
        },
    })
}

/// Those who are connected, and the agents that are at work.
async fn present(caller: &Caller) -> Result<Vec<Presence>, Refusal> {
    let shared = &caller.shared;
    let people = shared
        .audience
        .present(|resident| resident.is_person())
        .into_iter()
        .map(|name| Presence { name, kind: "person" });
    let mut agents = shared.audience.present(|resident| !resident.is_person());
    shared.world().await?.read(|world| {
        agents.extend(world.agents().keys().filter(|name| shared.workforce.is_working(name)).cloned())
    });
    Ok(people.chain(agents.into_iter().map(|name| Presence { name, kind: "agent" })).collect())
}

fn chat(caller: &Caller, hearers: &[Name], channel: Option<&Label>, text: &str) {
    let notice = Notice::Chat { channel: channel.map(ToString::to_string), text: text.to_owned() };
    caller.shared.audience.send(
        hearers.iter().filter(|name| **name != caller.name),
        from_the_world(caller.name.clone(), notice),
    );
}

async fn in_channel(caller: &Caller, label: Label, action: Action) -> Result<WorldReply, Refusal> {
    let (shared, name, world) = (&caller.shared, &caller.name, caller.shared.world().await?);
    let channel = shared.actors.get::<Channel>(&label.0).await?;
    if action == Action::Create {
        world.execute(name, world::Command::List(List::Channels, label.clone())).await?;
    }
    channel.execute(name, (label.clone(), action.clone())).await?;
    let Action::Send(text) = action else {
        return Ok(WorldReply::Membership { channel: label, is_member: action != Action::Leave });
    };
    let members: Vec<Name> =
        channel.read(|channel| channel.members().iter().filter(|member| *member != name).cloned().collect());
    chat(caller, &members, Some(&label), &text);
    for agent in members.iter().filter(|member| world.read(|world| world.agents().contains_key(member))) {
        // An agent that is stopped, or at work in someone else's session, does not hear it.
        drop(mail::tell(caller, agent, format!("(in the channel {label}) {text}")).await);
    }
    Ok(WorldReply::Sent { channel: label, text })
}
