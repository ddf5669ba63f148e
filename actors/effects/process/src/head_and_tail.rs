use std::collections::VecDeque;

/// The most bytes that can follow the first one of a UTF-8 character.
const MAX_CONTINUATION_BYTES: usize = 3;

/// Keeps both ends of a stream of any length: a build fails near the start, a test run sums up last.
pub struct HeadAndTail {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    limit_bytes: usize,
    total_bytes: u64,
}

impl HeadAndTail {
    pub fn new(limit_bytes: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), limit_bytes, total_bytes: 0 }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.total_bytes += chunk.len() as u64;
        let (head, tail) = chunk.split_at(chunk.len().min(self.limit_bytes / 2 - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(self.limit_bytes.div_ceil(2)));
    }

    /// The stream, with a mark in place of its middle if that was cut.
    pub fn into_bytes(self) -> Vec<u8> {
        let Self { mut head, mut tail, limit_bytes, total_bytes } = self;
        if total_bytes > limit_bytes as u64 {
            let unfinished = head.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            head.truncate(head.len() - unfinished);
            let continuation = |byte: &&u8| **byte & 0xC0 == 0x80;
            tail.drain(..tail.iter().take(MAX_CONTINUATION_BYTES).take_while(continuation).count());
            let cut_bytes = total_bytes - (head.len() + tail.len()) as u64;
            head.extend(format!("\n[… {cut_bytes} bytes cut …]\n").bytes());
        }
        head.extend(tail);
        head
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keep(text: &str, limit_bytes: usize) -> String {
        let mut kept = HeadAndTail::new(limit_bytes);
        text.as_bytes().chunks(1).for_each(|chunk| kept.push(chunk));
        String::from_utf8(kept.into_bytes()).unwrap()
    }

    #[test]
    fn output_that_just_fits_is_whole() {
        assert_eq!(keep("日本語", 9), "日本語");
    }

    #[test]
    fn a_cut_falls_between_characters_and_is_counted() {
        assert_eq!(keep("日本語の文章", 10), "日\n[… 12 bytes cut …]\n章");
    }
}
