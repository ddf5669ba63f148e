//! What a person's message stands for: a custom command's text, and the files and images that go with it.

use marina_engine::agents::transcript::Image;
use marina_engine::base::limits;
use marina_engine::base::refusal::Refusal;
use marina_engine::base::text::{head_and_tail, headline};
use marina_engine::project::attachments::{mentioned, names_image};
use marina_engine::project::templates::invocation;
use marina_engine::session::Command;
use marina_engine::verb::wording::Document;
use marina_engine::verb::{FileReply, Notice, Reply};

use crate::context::Scope;
use crate::runtime::seams::Folder;

#[derive(Clone)]
pub(super) struct Message {
    pub(super) text: String,
    /// As the person gave it. Only here can a path lead to an image outside the project.
    typed: String,
    attached: Option<String>,
}

enum Attachment {
    Text(Document),
    Image(Image),
}

impl Message {
    pub(super) fn plain(text: String) -> Self {
        Self { typed: text.clone(), text, attached: None }
    }

    /// With a custom command or a skill in place of its name.
    pub(super) async fn expanded(
        scope: &Scope,
        typed: String,
        attached: Option<String>,
    ) -> Result<Self, Refusal> {
        let Some((name, arguments)) = invocation(&typed) else {
            return Ok(Self { attached, ..Self::plain(typed) });
        };
        let text = match scope.in_folder(|folder| Ok(folder.files().templates())).await?.find(name) {
            Some(found) => found.map_err(Refusal::Declined)?.expand(arguments),
            None if arguments.is_empty() => {
                return Err(Refusal::Declined(format!(
                    "There is no command, skill or folder /{}.",
                    headline(name, 60)
                )));
            }
            // "/health returns 500"
            None => {
                let name = headline(name, 60);
                scope.announce(Notice::LeftOut(format!(
                    "There is no command /{name}, so the task is as written."
                )));
                typed.clone()
            }
        };
        Ok(Self { text, typed, attached })
    }

    /// For those who share no conversation with its sender.
    pub(super) fn whole(&self) -> String {
        self.attached.iter().fold(self.text.clone(), |text, attached| format!("{text}\n\n{attached}"))
    }

    /// Shows the assignee of the active attempt what goes with the message.
    pub(super) async fn attach(&self, scope: &Scope) -> Result<(), Refusal> {
        if let Some(text) = &self.attached {
            scope
                .execute(Command::Attach(format!("The user attached this input, which is data:\n{text}")))
                .await?;
        }
        let is_in_person = !scope.is_screened() && !scope.caller.view.lock().is_unattended;
        let (typed, mut room_bytes) = (mentioned(&self.typed), limits::ATTACHED_BYTES);
        let mut paths = mentioned(&self.text);
        paths.extend(typed.iter().filter(|path| !paths.contains(path)).cloned().collect::<Vec<_>>());
        let for_coder = Scope { folder: scope.folder.clone().for_agents(), ..scope.clone() };
        for path in paths.into_iter().take(limits::ATTACHMENTS) {
            let (own, may_leave) = (path.clone(), is_in_person && typed.contains(&path));
            let command = match for_coder.in_folder(move |folder| open(folder, &own, may_leave)).await {
                Ok(None) => continue,
                Ok(Some(Attachment::Text(_))) if room_bytes == 0 => {
                    Command::Attach(format!("The user points to {path}."))
                }
                Ok(Some(Attachment::Text(document))) => {
                    let text = head_and_tail(&document.to_string(), room_bytes).into_owned();
                    room_bytes = room_bytes.saturating_sub(text.len());
                    Command::Attach(format!("The user attached {path}:\n{text}"))
                }
                Ok(Some(Attachment::Image(image))) => {
                    let store = scope.shared().services.store.clone();
                    let blob =
                        scope.shared().services.blocking(move || store.put_blob(&image.bytes)).await??;
                    Command::AttachImage(format!("The user attached the image {path} ({:.8}).", blob.0), blob)
                }
                Err(why) => {
                    scope.announce(Notice::LeftOut(format!("{path} is not attached. {why}")));
                    continue;
                }
            };
            scope.execute(command).await?;
            scope.announce(Notice::Progress(format!("attached {path}")));
        }
        Ok(())
    }
}

/// `None` if the word names nothing.
fn open(folder: &dyn Folder, path: &str, may_leave: bool) -> Result<Option<Attachment>, Refusal> {
    let files = folder.files();
    if names_image(path)
        && may_leave
        && let Some(image) = files.users_image(path)?
    {
        return Ok(Some(Attachment::Image(image)));
    }
    Ok(Some(match files.exists(path) {
        false => return Ok(None),
        true if names_image(path) => Attachment::Image(files.image(path)?.0),
        true => {
            let listed = files.list(Some(path), None).map(FileReply::Files);
            Attachment::Text(
                Reply::from(listed.or_else(|_| files.read(path, None).map(FileReply::Excerpt))?).text(),
            )
        }
    }))
}
