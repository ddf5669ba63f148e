//! Reads shell text far enough to see which commands it holds. Nothing is expanded, and nothing is run.

/// The shell's own words, which may come before a command.
const KEYWORDS: [&str; 11] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "exec"];
const COMPARERS: [&str; 4] = ["grep", "egrep", "diff", "cmp"];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Simple {
    /// The command's words, without the variables that are set for it, and without redirections.
    pub(crate) words: Vec<String>,
    /// The variables that are set for the command, each as `NAME=value`.
    pub(crate) variables: Vec<String>,
    /// The files that its output is redirected to.
    pub(crate) outputs: Vec<String>,
    /// The command is run for what it prints or serves, and something else judges that.
    pub(crate) is_observed: bool,
}

pub(crate) fn commands(text: &str) -> Vec<Simple> {
    let token = pattern!(
        r#"(?xs) \#[^\n]*
        | (?<redirection> [0-9&]?[<>]+ (?:&[0-9-]+)? )
        | (?<operator> && | \|\| | \$\( | [|&;()`\n] )
        | (?<word> (?: "(?:\\.|[^"\\])*" | '[^']*' | \\. | \$[^(\s"'|&;)`] | [^\s"'\\|&;()<>`$] )+ )"#
    );
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let (mut all, mut current) = (Vec::<Simple>::new(), Simple::default());
    // For each open parenthesis or backtick, whether its output is substituted.
    let mut open: Vec<bool> = Vec::new();
    let (mut in_backticks, mut pipeline_start, mut redirection) = (false, 0, None);
    for found in token.captures_iter(&text).map(Some).chain([None]) {
        let part = |name| found.as_ref().and_then(|found| found.name(name)).map(|it| it.as_str());
        if let Some(sign) = part("redirection") {
            redirection = (!sign.contains(">&")).then_some(sign);
        } else if let Some(word) = part("word") {
            let word = shell_words::split(word).ok().and_then(|mut words| words.pop()).unwrap_or_default();
            match redirection.take() {
                Some(sign) => current.outputs.extend(sign.contains('>').then_some(word)),
                None if current.words.is_empty() && KEYWORDS.contains(&word.as_str()) => {}
                None if current.words.is_empty() && pattern!(r"^\w+=").is_match(&word) => {
                    current.variables.push(word)
                }
                None => current.words.push(word),
            }
        } else if let Some(operator) = part("operator").or(found.is_none().then_some(";")) {
            if current.words.first().is_some_and(|program| COMPARERS.contains(&program.as_str())) {
                for (at, writer) in all.iter_mut().enumerate() {
                    writer.is_observed |= at >= pipeline_start
                        || writer.outputs.iter().any(|file| current.words.contains(file));
                }
            }
            current.is_observed = operator == "&" || in_backticks || open.contains(&true);
            all.extend(Some(std::mem::take(&mut current)).filter(|command| !command.words.is_empty()));
            match operator {
                "|" => continue,
                "$(" | "(" => open.push(operator == "$("),
                ")" => drop(open.pop()),
                "`" => in_backticks = !in_backticks,
                _ => {}
            }
            pipeline_start = all.len();
        }
    }
    all
}

/// The words of a line that means the same without a shell.
pub(crate) fn plain_words(line: &str) -> Option<Vec<String>> {
    let is_plain = pattern!(r#"^[\w./-]+( [\w@%+=:,./ '"-]*)?$"#).is_match(line.trim());
    shell_words::split(line).ok().filter(|_| is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_and_those_whose_output_is_judged_are_told_apart() {
        for (text, expected) in [
            ("A=1 sh 'a b.sh' >log 2>&1 && test -s x # done", "sh a b.sh; test -s x"),
            ("if ./a; then \\\r\n ./b | tee log; fi", "./a; ./b; tee log; fi"),
            ("./a | sort | diff - expected; ./b", "(./a); (sort); diff - expected; ./b"),
            ("./a > out; ./b > log; cmp out expected", "(./a); ./b; cmp out expected"),
            ("[ $(./a) = `./b` ]", "[; (./a); =; (./b); ]"),
            ("./serve & (cd a; curl $URL)", "(./serve); cd a; curl $URL"),
        ] {
            let shown = |Simple { words, is_observed, .. }| match is_observed {
                true => format!("({})", words.join(" ")),
                false => words.join(" "),
            };
            assert_eq!(commands(text).into_iter().map(shown).collect::<Vec<_>>().join("; "), expected);
        }
    }
}
