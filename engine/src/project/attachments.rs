//! The files that a person's message points to.

use std::sync::LazyLock;

use regex::Regex;

const IMAGE_ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

pub fn names_image(path: &str) -> bool {
    IMAGE_ENDINGS.iter().any(|ending| path.to_lowercase().ends_with(ending))
}

/// Each word after an `@`, and each that names an image, once. A terminal quotes or escapes the path of a file that
/// is dropped on it. None of them need exist.
pub fn mentioned(text: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|\s)\(?(@?)(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\.|[^\s\\])+))"#)
            .expect("the pattern is a constant")
    });
    let mut paths = Vec::new();
    for found in WORD.captures_iter(text) {
        let bare = || found[4].trim_end_matches(['.', ',', ';', ':', '!', '?', ')']).replace('\\', "");
        let word = found.get(2).or(found.get(3)).map_or_else(bare, |quoted| quoted.as_str().to_owned());
        let of_url = url::Url::parse(&word)
            .ok()
            .filter(|url| url.scheme() == "file")
            .and_then(|url| url.to_file_path().ok());
        let path = of_url.map_or(word, |path| path.display().to_string());
        // An editor adds the selected lines, as in `a.py#L3-9`.
        let path = path.rsplit_once("#L").map_or(path.as_str(), |(file, _)| file).to_owned();
        if (!found[1].is_empty() && !path.is_empty() || names_image(&path)) && !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    #[test]
    fn paths_are_found_as_people_type_and_drop_them() {
        let text = r#"See @src/a.py, (@"my b.py") and me@c.test; it's '/tmp/a b.PNG' /tmp/c\ d.jpg file:///e%20f.gif @src/a.py#L3-9"#;
        assert_eq!(
            super::mentioned(text),
            ["src/a.py", "my b.py", "/tmp/a b.PNG", "/tmp/c d.jpg", "/e f.gif"]
        );
    }
}
