//! What a program said outside its protocol, to explain a failure with.

use std::collections::VecDeque;

use marina_engine::base::text::{headline, sanitize};

const MAX_LINES: usize = 12;
const MAX_LINE_CHARS: usize = 400;

#[derive(Default)]
pub(crate) struct StrayOutput(VecDeque<String>);

impl StrayOutput {
    pub(crate) fn note(&mut self, bytes: &[u8]) {
        for line in String::from_utf8_lossy(bytes).lines().filter(|line| !line.trim().is_empty()) {
            if self.0.len() == MAX_LINES {
                self.0.pop_front();
            }
            self.0.push_back(sanitize(&headline(line, MAX_LINE_CHARS)));
        }
    }

    pub(crate) fn after(self, reason: String) -> String {
        self.0.iter().fold(reason, |text, line| text + "\n" + line)
    }
}
