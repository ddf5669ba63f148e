//! The `code` verbs for a sandbox, its projects and its services. Their first words are common in tasks, so on a
//! terminal those that take free words need `code` before them.

use super::{EXEC, OPEN, optional, required, verb};
use crate::base::gate::Gate;
use crate::base::ids::Label;
use crate::base::text::headline;
use crate::isolation::sandbox::{self, require_no_credential};
use crate::project::check::Argv;
use crate::project::recipe;
use crate::verb::arguments::{Arguments, Form, Param, first_word};
use crate::verb::{Fault, Projects, Reach, Request, Sandboxes, Services, Verb};

const NAME: Param = required("name", "name", Form::Word);
const CONFIRM: Param = optional("confirm", "confirm", Form::Flag);
const PAGE: &[Param] = &[NAME, optional("page", "/path", Form::Word)];

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
        verb("sandbox start", EXEC, Acts, &[], |_| Ok(Sandboxes::Start.into()),
            "Make your one durable sandbox"),
        verb("sandbox status", EXEC, Records, &[], |_| Ok(Sandboxes::Status.into()),
            "Show the sandbox, as its provider sees it").aliases(&["sandbox"]),
        verb("sandbox use", EXEC, Records, &[], |_| Ok(Sandboxes::Use(true).into()),
            "Run this session's commands in the sandbox, where any command may run"),
        verb("sandbox local", EXEC, Records, &[], |_| Ok(Sandboxes::Use(false).into()),
            "Run this session's commands where they ran before"),
        verb("sandbox hibernate", EXEC, Acts, &[], |_| Ok(Sandboxes::Hibernate.into()),
            "Stop its processes and publications, and keep its files"),
        verb("sandbox resume", EXEC, Acts, &[], |_| Ok(Sandboxes::Resume.into()),
            "Wake it; services stay stopped"),
        verb("sandbox stop", EXEC, Acts, &[CONFIRM], |a| Ok(Sandboxes::Stop { is_confirmed: has(a, "confirm") }.into()),
            "Delete the sandbox and all its files"),
        verb("sandbox network", EXEC, Reads, &[optional("status", "status", Form::Flag)], |_| Ok(Sandboxes::Network.into()),
            "Say what it can reach, and whether Marina has verified that"),
        verb("sandbox credentials", OPEN, Reads, &[optional("bind", "bind", Form::Flag), optional("name", "name", Form::Word)],
            |a| Ok(Sandboxes::Credentials { binds: has(a, "bind") }.into()),
            "List the credentials bound to it; binding one is always refused"),
        verb("sandbox ops", Some(Gate::Operate), Acts, &[required("action", "inventory|reclaim", Form::Word), CONFIRM], steward,
            "List everyone's sandboxes, or hibernate the idle ones; without `confirm`, only say which"),

        verb("project init", EXEC, Acts, &[NAME], |a| Ok(Projects::Init(name(a)?).into()),
            "Start an empty project in the sandbox, and make it the active one").free_text(),
        verb("project clone", EXEC, Acts, &[required("url", "https URL", Form::Word), optional("name", "name", Form::Word)], clone,
            "Clone a public repository into the sandbox"),
        verb("project import", EXEC, Acts, &[required("source", "archive artifact or file", Form::Word), NAME],
            |a| Ok(Projects::Import(name(a)?, a.string("source")).into()),
            "Unpack a .tar.gz as a new project, whole or not at all").free_text(),
        verb("project list", OPEN, Reads, &[], |_| Ok(Projects::List.into()),
            "List the sandbox's projects").for_agents(),
        verb("project status", EXEC, Acts, &[], |_| Ok(Projects::Status.into()),
            "Show the active project's changed files, and whether they were exported").for_agents(),
        verb("project diff", EXEC, Acts, &[], |_| Ok(Projects::Diff.into()),
            "Show its tracked changes, without marking them exported").for_agents(),
        verb("project switch", EXEC, Acts, &[NAME], |a| Ok(Projects::Switch(name(a)?).into()),
            "Make another project the active one, unless this one has unexported work").free_text(),
        verb("project export", EXEC, Acts, &[optional("archive", "archive", Form::Flag)],
            |a| Ok(Projects::Export { is_archive: has(a, "archive") }.into()),
            "Keep its tracked changes as a patch, or all its files as an archive").for_agents(),
        verb("project delete", EXEC, Acts, &[NAME, optional("discard", "discard", Form::Flag), CONFIRM],
            |a| Ok(Projects::Delete { name: name(a)?, is_confirmed: has(a, "confirm"), discards: has(a, "discard") }.into()),
            "Delete a project; with unexported work, only with `discard`").free_text(),
        verb("project reconcile", EXEC, Records, &[], |_| Ok(Projects::Reconcile.into()),
            "Forget the projects of a sandbox that is gone"),

        verb("service start", EXEC, Acts, &[NAME, required("command", "[--port N] -- command", Form::Text)], start,
            "Keep a command running in the sandbox").for_agents(),
        verb("service restart", EXEC, Acts, &[NAME], |a| Ok(Services::Restart(name(a)?).into()),
            "Start it again from its recipe").free_text().for_agents(),
        verb("service stop", EXEC, Acts, &[NAME], |a| Ok(Services::Stop(name(a)?).into()),
            "End its process and its publication").free_text().for_agents(),
        verb("service list", EXEC, Acts, &[], |_| Ok(Services::List.into()),
            "List the services, and whether each still runs").for_agents(),
        verb("service logs", EXEC, Acts, &[NAME], |a| Ok(Services::Logs(name(a)?).into()),
            "Show the end of its output").free_text().for_agents(),
        verb("service probe", EXEC, Acts, PAGE, |a| Ok(Services::Probe(name(a)?, page(a)?).into()),
            "Request a page from inside the sandbox, and record the answer").for_agents(),
        verb("service probes", OPEN, Reads, &[NAME], |a| Ok(Services::Probes(name(a)?).into()),
            "List its recorded probes").for_agents(),
        verb("service screenshot", EXEC, Acts, PAGE, |a| Ok(Services::Screenshot(name(a)?, page(a)?).into()),
            "Keep a picture of a page, taken by the image's Chromium").for_agents(),
        verb("service publish", EXEC, Acts, &[NAME], |a| Ok(Services::Publish(name(a)?).into()),
            "Give it an address for a while; each time needs its own network approval"),
        verb("service revoke", EXEC, Acts, &[NAME], |a| Ok(Services::Revoke(name(a)?).into()),
            "Take that address away"),
    ]
};

fn has(arguments: &Arguments, flag: &str) -> bool {
    arguments.optional(flag).is_some()
}

fn name(arguments: &Arguments) -> Result<Label, Fault> {
    Ok(Label::parse(&arguments.string("name"))?)
}

fn page(arguments: &Arguments) -> Result<String, Fault> {
    match arguments.optional("page").unwrap_or("/".to_owned()) {
        page if page.starts_with('/')
            && page.len() <= 2048
            && !page.contains(|c: char| c.is_whitespace() || c.is_control()) =>
        {
            require_no_credential(&Argv(vec![page.clone()])).map_err(refused).map(|()| page)
        }
        page => Err(Fault::Form(format!("`{}` is not a path such as /health.", headline(&page, 40)))),
    }
}

fn refused(fault: sandbox::Fault) -> Fault {
    Fault::Refused(fault.into())
}

fn steward(arguments: &Arguments) -> Result<Request, Fault> {
    match arguments.string("action").to_lowercase().as_str() {
        "inventory" => Ok(Sandboxes::Inventory.into()),
        "reclaim" => Ok(Sandboxes::Reclaim { is_confirmed: has(arguments, "confirm") }.into()),
        _ => Err(Fault::Form("Choose `inventory` or `reclaim`.".to_owned())),
    }
}

fn clone(arguments: &Arguments) -> Result<Request, Fault> {
    let url = arguments.string("url");
    let is_plain = |rest: &&str| rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/:%+".contains(c));
    let rest = url
        .strip_prefix("https://")
        .filter(is_plain)
        .filter(|rest| rest.contains('/'))
        .ok_or(refused(sandbox::Fault::BadUrl))?;
    let last = rest.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let name = arguments.optional("name").unwrap_or_else(|| last.trim_end_matches(".git").replace('.', "-"));
    Ok(Projects::Clone(Label::parse(&name)?, url).into())
}

fn start(arguments: &Arguments) -> Result<Request, Fault> {
    let text = arguments.string("command");
    let (port, rest) = match first_word(&text) {
        ("--port", rest) => {
            let (number, rest) = first_word(rest);
            let port = number.parse().ok().filter(|port| *port > 0);
            (
                Some(port.ok_or_else(|| Fault::Form("`--port` takes a number from 1 to 65535.".to_owned()))?),
                rest,
            )
        }
        _ => (None, text.as_str()),
    };
    let argv = match first_word(rest) {
        ("--", command) if !command.trim().is_empty() => Argv(recipe::words(command.trim())?),
        _ => return Err(Fault::Form("Put the command after `--`.".to_owned())),
    };
    require_no_credential(&argv).map_err(refused)?;
    Ok(Services::Start { name: name(arguments)?, port, argv }.into())
}
