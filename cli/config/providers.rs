//! `[providers.<name>]`: a server of the user's, or more about a built-in one. No fault quotes a value.

use marina_engine::base::text::is_plain_name;
use marina_engine::project::options::choice;
use marina_model::{Key, Provider, Table};

use super::source::{Entry, Fault};
use super::{mcp, names};
use crate::process::home;

const KEYS: [&str; 8] =
    ["preset", "base_url", "api_key", "api_key_command", "headers", "format", "proxy", "ca_file"];
const MAX_CA_MEBIBYTES: u64 = 4;

/// A field that stands for a built-in provider's variable.
type Variable<'a> = (&'static str, Entry<'a>);

pub(super) fn read<'a>(entry: &Entry<'a>) -> Result<(Table, Vec<Variable<'a>>), Fault> {
    if !is_plain_name(entry.name(), 40) {
        return Err(entry.fault("cannot be a provider's name: use up to 40 letters, digits, - or _"));
    }
    let (built_in, mut table, mut variables) =
        (Provider::named(entry.name()).ok(), Table::default(), Vec::new());
    for field in entry.children()? {
        match (field.word().as_str(), built_in) {
            ("api_key", Some(provider)) => variables.push((provider.key_variable, field)),
            ("base_url", Some(provider)) => variables.push((provider.url_variable, field)),
            ("preset", Some(_)) => return Err(field.fault("is for a provider of another name")),
            ("headers", _) => table.headers = mcp::pairs(Some(&field), marina_mcp::validate_header)?,
            (word, _) if KEYS.contains(&word) => set(&mut table, &field)?,
            (word, _) => return Err(field.fault(names::unknown(word, KEYS.into_iter().map(str::to_owned)))),
        }
    }
    if built_in.is_none() && table.preset.is_none() && table.base_url.is_none() {
        return Err(entry.fault("needs a `base_url` or a `preset`"));
    }
    Ok((table, variables))
}

fn set(table: &mut Table, field: &Entry) -> Result<(), Fault> {
    let text = field.text()?;
    match field.word().as_str() {
        _ if text.is_empty() => {}
        "preset" => {
            table.preset =
                Some(Provider::named(&text).map_err(|why| field.fault(format!("is wrong: {why}")))?)
        }
        "base_url" => table.base_url = Some(text),
        "api_key" => table.key = Some(Key { value: text, place: field.place() }),
        "api_key_command" => table.key_command = Some(text),
        "format" => {
            table.wire = Some(choice(&text).map_err(|expected| field.fault(format!("must be {expected}")))?)
        }
        "proxy" => {
            table.proxy =
                Some(marina_model::validate_proxy(&text).map(|()| text).map_err(|why| field.fault(why))?)
        }
        _ => {
            let path = home::expanded(text.as_ref()).filter(|path| path.is_absolute());
            let path = path.ok_or_else(|| field.fault("must start with / or ~/"))?;
            let pem = home::read_small(&path, MAX_CA_MEBIBYTES)
                .map_err(|why| field.fault(format!("cannot be read: {why}")))?;
            marina_model::validate_certificates(pem.as_bytes()).map_err(|why| field.fault(why))?;
            table.certificates = Some(pem.into_bytes());
        }
    }
    Ok(())
}
