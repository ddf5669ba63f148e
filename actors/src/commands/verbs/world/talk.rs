//! Looking around, and talking: to everyone, to one resident, or in a channel.

use marina_engine::base::aggregate::Stamp;
use marina_engine::base::ids::{Label, Name};
use marina_engine::base::refusal::Refusal;
use marina_engine::verb::{HelpTopic, Notice, Presence, Reply, SessionReply, Spoken, TalkReply, TalkVerb};
use marina_engine::world::channel::{Action, Channel};
use marina_engine::world::resident::Resident;
use marina_engine::world::{self, List};

use crate::context::Caller;
use crate::context::audience::from_the_world;
use crate::world::mail;

/// How many of a channel's messages are shown, unless a count is given.
const USUAL_HISTORY: usize = 20;

pub(crate) async fn handle(caller: &Caller, verb: TalkVerb) -> Result<Reply, Refusal> {
    let (shared, name, world) = (&caller.shared, &caller.name, caller.shared.world().await?);
    Ok(Reply::Talk(match verb {
        TalkVerb::Look { resident: Some(given) } => {
            let name = world.read(|world| world.resolve(&given))?;
            let kind =
                if shared.resident(&name).await?.read(Resident::is_person) { "person" } else { "agent" };
            let is_here = present(caller).await?.iter().any(|own| own.name == name);
            TalkReply::Resident { resident: Presence { name, kind }, is_here }
        }
        TalkVerb::Look { resident: None } => {
            let open_tasks =
                shared.board().await?.read(|board| board.postings().filter(|task| !task.has_ended()).count());
            let present = present(caller).await?.len();
            world.read(|world| TalkReply::Look {
                you: name.clone(),
                residents: world.names().len(),
                present,
                channels: world.channels().len(),
                open_tasks,
                crews: world.listed(List::Crews).count(),
            })
        }
        TalkVerb::Who => TalkReply::Who { present: present(caller).await? },
        TalkVerb::Help { name: None } => TalkReply::Help { command: None },
        TalkVerb::Help { name: Some(HelpTopic::World(word)) } => TalkReply::Help { command: Some(word) },
        TalkVerb::Help { name: Some(HelpTopic::Code(verb)) } => {
            return Ok(SessionReply::CodeHelp { verb }.into());
        }
        TalkVerb::Say { text } => {
            chat(caller, &shared.audience.present(|_| true), None, &text);
            TalkReply::Said { text }
        }
        TalkVerb::Tell { resident: to, text } => {
            let to = world.read(|world| world.resolve(&to))?;
            TalkReply::Told { delivery: mail::tell(caller, &to, text.clone()).await?, to, text }
        }
        TalkVerb::Inbox { before } => {
            let before = before.map(|before| before.0);
            let (letters, older) = shared.inbox(name).await?.read(|inbox| inbox.page(before));
            let shown_through = letters.last().filter(|_| before.is_none()).map_or(0, |letter| letter.number);
            TalkReply::Inbox { letters, older, shown_through }
        }
        TalkVerb::Create { name } => in_channel(caller, name, Action::Create).await?,
        TalkVerb::Join { name } => in_channel(caller, name, Action::Join).await?,
        TalkVerb::Leave { name } => in_channel(caller, name, Action::Leave).await?,
        TalkVerb::Send { name, text } => in_channel(caller, name, Action::Send(text)).await?,
        TalkVerb::History { name: label, count } => {
            let channel = shared.actors.get::<Channel>(&label.0).await?;
            let history = channel.read(|channel| channel.history(&label, name).cloned())?;
            let older = history.len().saturating_sub(count.unwrap_or(USUAL_HISTORY));
            let spoken = |(Stamp { by, at }, text)| Spoken { from: by, at, text };
            let messages = history.into_iter().skip(older).map(spoken).collect();
            TalkReply::ChannelHistory { channel: label, messages }
        }
        TalkVerb::Channels => {
            TalkReply::Channels { channels: world.read(|world| world.channels().into_iter().collect()) }
        }
    }))
}

/// The residents who are connected, and the agents that are at work.
async fn present(caller: &Caller) -> Result<Vec<Presence>, Refusal> {
    let shared = &caller.shared;
    let people = shared.audience.present(Resident::is_person);
    let people = people.into_iter().map(|name| Presence { name, kind: "person" });
    let mut agents = shared.audience.present(|resident| !resident.is_person());
    shared.world().await?.read(|world| {
        agents.extend(world.agents().keys().filter(|name| shared.workforce.is_working(name)).cloned())
    });
    Ok(people.chain(agents.into_iter().map(|name| Presence { name, kind: "agent" })).collect())
}

fn chat(caller: &Caller, hearers: &[Name], channel: Option<&Label>, text: &str) {
    let notice = Notice::Chat { channel: channel.map(ToString::to_string), text: text.to_owned() };
    let others = hearers.iter().filter(|name| **name != caller.name);
    caller.shared.audience.send(others, from_the_world(caller.name.clone(), notice));
}

async fn in_channel(caller: &Caller, label: Label, action: Action) -> Result<TalkReply, Refusal> {
    let (shared, name, world) = (&caller.shared, &caller.name, caller.shared.world().await?);
    let channel = shared.actors.get::<Channel>(&label.0).await?;
    if action == Action::Create {
        world.execute(name, world::Command::List(List::Channels, label.clone())).await?;
    }
    channel.execute(name, (label.clone(), action.clone())).await?;
    let Action::Send(text) = action else {
        return Ok(TalkReply::Membership { channel: label, is_member: action != Action::Leave });
    };
    let members: Vec<Name> =
        channel.read(|channel| channel.members().iter().filter(|member| *member != name).cloned().collect());
    chat(caller, &members, Some(&label), &text);
    for agent in members.iter().filter(|member| world.read(|world| world.agents().contains_key(member))) {
        // An agent that is stopped, or at work in someone else's session, does not hear it.
        drop(mail::tell(caller, agent, format!("(in the channel {label}) {text}")).await);
    }
    Ok(TalkReply::Sent { channel: label, text })
}
