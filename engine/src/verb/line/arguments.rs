//! The grammar of a typed line's arguments, which turns them into named fields.

use super::lookup::nearest;
use crate::base::text::headline;
use crate::verb::fields::{Fault, Fields, Form, Given, Param, first_word};

#[derive(Default)]
pub(super) struct Arguments(pub(super) Fields);

impl Arguments {
    pub(super) fn from_text(params: &[Param], text: &str) -> Result<Self, Fault> {
        if params.iter().any(Param::is_dashed) {
            return Self::from_dashed(params, text)?.require(params, |param| param.label);
        }
        let mut arguments = Self::default();
        let of_form = |form| params.iter().find(|param| param.form == form);
        let (header, body) = match of_form(Form::Text) {
            Some(_) => (text, ""),
            None => text.split_once('\n').unwrap_or((text, "")),
        };
        match of_form(Form::Body) {
            Some(param) => arguments.set(param, body),
            None if body.trim().is_empty() => {}
            None => return Err(Fault::Form("It takes one line.".to_owned())),
        }
        let header = arguments.take_options(params, header)?;
        let mut rest = header.trim();
        if let Some(param) = of_form(Form::Range)
            && let Some((before, range)) = split_range(rest)
        {
            arguments.set(param, range);
            rest = before;
        }
        for param in params {
            let (word, after) = quoted_word(rest);
            match param.form {
                Form::Flag if word != param.label => continue,
                Form::Word | Form::Flag if !rest.is_empty() => {
                    arguments.put(param, word);
                    rest = after;
                }
                Form::Line if after.is_empty() => arguments.set(param, &word),
                Form::Line | Form::Text => arguments.set(param, rest),
                _ => continue,
            }
            if matches!(param.form, Form::Line | Form::Text) {
                rest = "";
            }
        }
        if !rest.is_empty() {
            return Err(Fault::Form(format!("`{}` was not expected.", headline(rest, 40))));
        }
        arguments.require(params, |param| match param.form {
            _ if let Some(key) = param.key() => key,
            Form::Word if param.label.contains('|') => &param.field,
            _ => param.label,
        })
    }

    /// The text begins after `--`, or else with the first word that nothing else takes.
    fn from_dashed(params: &[Param], text: &str) -> Result<Self, Fault> {
        let (mut arguments, mut rest) = (Self::default(), text.trim());
        while !rest.is_empty() {
            let (word, after) = quoted_word(rest);
            let is_next = |param: &&Param| match param.form {
                Form::Word => !arguments.0.contains_key(&param.field),
                form => form == Form::Words,
            };
            let option = word.strip_prefix("--").filter(|_| rest.starts_with("--"));
            rest = match (option, params.iter().find(is_next)) {
                (Some(""), _) => return arguments.ending_in(params, after),
                (Some(name), _) => arguments.take_dashed(params, name, after)?,
                (None, Some(param)) => {
                    let so_far = Given(&arguments.0).text(&param.field);
                    arguments.put(param, so_far.map_or(word.clone(), |so_far| so_far + "\n" + &word));
                    after
                }
                (None, None) => return arguments.ending_in(params, rest),
            };
        }
        Ok(arguments)
    }

    fn take_dashed<'a>(&mut self, params: &[Param], name: &str, after: &'a str) -> Result<&'a str, Fault> {
        let param = params.iter().find(|param| param.is_dashed() && param.field.eq_ignore_ascii_case(name));
        let param =
            param.ok_or_else(|| Fault::Form(format!("Unknown option `--{}`.", headline(name, 40))))?;
        let (value, rest) =
            if param.form == Form::Switch { (param.label.to_owned(), after) } else { quoted_word(after) };
        if value.is_empty() || param.form == Form::Dashed && after.starts_with("--") {
            return Err(Fault::Form(format!("`--{}` needs a value.", param.field)));
        }
        self.set(param, &value);
        Ok(rest)
    }

    fn ending_in(mut self, params: &[Param], text: &str) -> Result<Self, Fault> {
        match params.iter().find(|param| param.form == Form::Text) {
            Some(param) => self.set(param, text),
            None if text.is_empty() => {}
            None => return Err(Fault::Form(format!("`{}` was not expected.", headline(text, 40)))),
        }
        Ok(self)
    }

    /// Takes out the options and returns what is left. Free text ends them, since it may hold anything.
    fn take_options(&mut self, params: &[Param], header: &str) -> Result<String, Fault> {
        let options = || params.iter().filter_map(|param| Some((param.key()?, param)));
        if options().next().is_none() {
            return Ok(header.to_owned());
        }
        let only_leading = params.iter().any(|param| param.form == Form::Text);
        let is_marked = header.split_whitespace().find(|word| !word.contains(':')) == Some("--");
        // Where text may follow, `a:b` is a mistyped option only if it is near one or comes before `--`.
        let is_stray = |key: &str| {
            if only_leading {
                is_marked || nearest(key, options().map(|(key, _)| key)).is_some()
            } else {
                let prefix = format!("|{}:", key.trim_start_matches(['"', '\'']));
                params.iter().all(|param| param.form != Form::Line && !param.label.contains(&prefix))
            }
        };
        let (mut kept, mut rest) = (String::new(), header.trim_start());
        while !rest.is_empty() {
            let (word, after) = first_word(rest);
            if word == "--" {
                return Ok(kept + after);
            }
            let (key, value) =
                rest.split_once(':').filter(|(key, _)| key.len() < word.len()).unwrap_or_default();
            let has_value = value.starts_with(|c: char| !c.is_whitespace());
            if let Some((_, param)) =
                options().find(|(known, _)| has_value && known.eq_ignore_ascii_case(key))
            {
                let (value, after) = quoted_word(value);
                self.set(param, &value);
                rest = after;
            } else if has_value && is_stray(key) {
                let known: Vec<String> = options().map(|(key, _)| format!("{key}:")).collect();
                let (key, known) = (headline(key, 40), known.join(" "));
                return Err(Fault::Form(format!("Unknown option `{key}:`. Use {known}.")));
            } else if only_leading {
                break;
            } else {
                let after = after.trim_start();
                kept.push_str(rest.strip_suffix(after).unwrap_or(word));
                rest = after;
            }
        }
        Ok(kept + rest)
    }

    fn set(&mut self, param: &Param, value: &str) {
        if !value.is_empty() {
            self.put(param, value.to_owned());
        }
    }

    fn put(&mut self, param: &Param, text: String) {
        let is_flag = matches!(param.form, Form::Flag | Form::Switch);
        self.0.insert(param.field.clone(), if is_flag { true.into() } else { text.into() });
    }

    fn require(self, params: &[Param], name: fn(&Param) -> &str) -> Result<Self, Fault> {
        // `""` must not fall back to a default, such as the latest attempt.
        let is_empty =
            |param: &&Param| !param.may_be_empty && self.0.get(&param.field).is_some_and(|own| own == "");
        if let Some(param) = params.iter().find(is_empty) {
            return Err(Fault::Form(format!("The {} is empty.", name(param))));
        }
        match params.iter().find(|param| param.required && !self.0.contains_key(&param.field)) {
            Some(param) => Err(Fault::Form(format!("The {} is missing.", name(param)))),
            None => Ok(self),
        }
    }
}

/// Like [`first_word`], but a quote at its start reaches to the same quote at the end of a word.
/// Other quotes are ordinary characters, as in "don't".
fn quoted_word(text: &str) -> (String, &str) {
    for quote in ['"', '\''] {
        let Some(inner) = text.strip_prefix(quote) else { continue };
        for (at, _) in inner.match_indices(quote) {
            let (word, closing) = inner.split_at(at);
            let after = closing.strip_prefix(quote).unwrap_or_default();
            if after.is_empty() || after.starts_with(char::is_whitespace) {
                return (word.to_owned(), after.trim_start());
            }
        }
    }
    let (word, after) = first_word(text);
    (word.to_owned(), after.trim_start())
}

fn split_range(text: &str) -> Option<(&str, &str)> {
    let (before, range) = text.rsplit_once([':', ' '])?;
    let is_range = range.starts_with(|c: char| c.is_ascii_digit())
        && range.chars().all(|c| c.is_ascii_digit() || c == '-');
    is_range.then(|| (before.trim_end(), range))
}
