//! Comment threads, and pictures of pages.

use super::world::{number, world};
use super::{EXEC, OPEN, TEXT, optional, required, verb};
use crate::base::ids::ThreadId;
use crate::comment::{Pin, Voice};
use crate::project::shot::Batch;
use crate::verb::arguments::{Arguments, Form, Param};
use crate::verb::{Comments, Fault, Reach, Request, Verb};

const ID: Param = required("id", "id", Form::Word);
const SUBJECT: Param = required("subject", "path[:line] or artifact", Form::Word);
const ON: Param = optional("on", "\"<words>\"", Form::Dashed);
const NTH: Param = optional("nth", "N", Form::Dashed);
const FYI: Param = optional("fyi", "a note", Form::Switch);
const ASK: Param = optional("ask", "a question", Form::Switch);

#[rustfmt::skip]
pub(super) static ROWS: &[Verb] = {
    use Reach::{Acts, Reads, Records};
    &[
        comment("comment new", Records, &[SUBJECT, ON, NTH, FYI, ASK, TEXT], |a| Ok(Comments::New(pin(a)?, voice(a)?, a.message()?).into()),
            "Start a thread; @marina in it starts a job").immediate().targetable(),
        comment("comment reply", Records, &[ID, FYI, ASK, TEXT], |a| Ok(Comments::Reply(id(a)?, voice(a)?, a.message()?).into()),
            "Add to a thread; only @marina starts a job").immediate(),
        comment("comment move", Records, &[ID, SUBJECT, ON, NTH], |a| Ok(Comments::Move(id(a)?, pin(a)?).into()), "Pin a thread elsewhere").immediate(),
        comment("comment resolve", Records, &[ID], |a| Ok(Comments::Resolve(id(a)?).into()), "Close a thread, and drop its jobs that wait").immediate().not_for_agents(),
        Verb { gate: EXEC, ..comment("comment undo", Acts, &[ID], |a| Ok(Comments::Undo(id(a)?).into()),
            "Take back a thread's last merged change, and keep what has changed since") }.not_for_agents(),
        comment("comment show", Reads, &[ID], |a| Ok(Comments::Show(id(a)?).into()), "Read a thread, with its diffs").immediate(),
        comment("comment list", Reads, &[optional("open", "only the open ones", Form::Switch)], |a| Ok(Comments::List { only_open: a.optional("open").is_some() }.into()),
            "List the threads, and say who answers a tag").aliases(&["comment"]).immediate(),
        comment("comment marks", Reads, &[], |_| Ok(Comments::Marks.into()), "List the agents' questions that a person has answered").aliases(&["marks"]).immediate(),
        verb("shot", EXEC, Acts, &[required("path", "file or loopback URL", Form::Words), optional("scale", "1-4", Form::Dashed), optional("theme", "light|dark", Form::Dashed)],
            shot, "Take a picture of a web page, and keep it").tool().targetable().free_text(),
    ]
};

/// A thread quotes the project, so it needs access to that.
const fn comment(
    name: &'static str,
    reach: Reach,
    params: &'static [Param],
    build: fn(&Arguments) -> Result<Request, Fault>,
    help: &'static str,
) -> Verb {
    Verb { is_in_project: true, ..world(name, OPEN, reach, params, build, help) }
}

fn id(arguments: &Arguments) -> Result<ThreadId, Fault> {
    number(&arguments.string("id")).map(ThreadId)
}

fn pin(arguments: &Arguments) -> Result<Pin, Fault> {
    let (given, words) = (arguments.string("subject"), arguments.optional("on"));
    let numbered = given.rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?))));
    let (subject, line) = numbered.unwrap_or((&given, None));
    let nth = arguments.optional("nth").map(|nth| number(&nth)).transpose()?;
    if nth.is_some() && words.is_none() {
        return Err(Fault::Form("--nth counts the words that --on gives.".to_owned()));
    }
    Ok(Pin { subject: subject.to_owned(), line, words, nth })
}

fn voice(arguments: &Arguments) -> Result<Voice, Fault> {
    match ["fyi", "ask"].map(|field| arguments.optional(field).is_some()) {
        [true, true] => Err(Fault::Form("Give --fyi or --ask, and not both.".to_owned())),
        [true, false] => Ok(Voice::Note),
        [false, true] => Ok(Voice::Question),
        [false, false] => Ok(Voice::Comment),
    }
}

fn shot(arguments: &Arguments) -> Result<Request, Fault> {
    let [scale, theme] = ["scale", "theme"].map(|field| arguments.optional(field));
    let batch = Batch::parse(arguments.string("path").lines(), scale.as_deref(), theme.as_deref());
    batch.map(Request::Shot).map_err(Fault::Form)
}
