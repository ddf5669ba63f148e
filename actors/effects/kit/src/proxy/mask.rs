//! Overwrites secrets in a stream with as many stars, which keeps its stated length true.

use memchr::memmem;

pub(super) struct Mask {
    secrets: Vec<Vec<u8>>,
    /// Bytes that may be the start of a secret. Nothing else is held back, so a stream of events is not delayed.
    held: Vec<u8>,
}

impl Mask {
    pub(super) fn new(secrets: Vec<Vec<u8>>) -> Self {
        Self { secrets, held: Vec::new() }
    }

    pub(super) fn whole(&self, bytes: &[u8]) -> Vec<u8> {
        let mut shown = bytes.to_vec();
        for secret in &self.secrets {
            memmem::find_iter(bytes, secret).for_each(|at| shown[at..at + secret.len()].fill(b'*'));
        }
        shown
    }

    pub(super) fn next(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut shown = self.whole(&[&self.held, chunk].concat());
        let begun = |secret: &Vec<u8>| (1..secret.len()).rfind(|&length| shown.ends_with(&secret[..length]));
        let held = self.secrets.iter().filter_map(begun).max().unwrap_or(0);
        self.held = shown.split_off(shown.len() - held);
        shown
    }

    pub(super) fn rest(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_the_stream_is_cut() {
        let text = b"sk-1 sk-123 sk-sk-123 sk-12";
        for size in 1..=text.len() {
            let mut mask = Mask::new(vec![b"sk-123".to_vec()]);
            let shown: Vec<u8> = text.chunks(size).flat_map(|chunk| mask.next(chunk)).collect();
            assert_eq!([shown, mask.rest()].concat(), b"sk-1 ****** sk-****** sk-12");
        }
    }

    #[test]
    fn what_cannot_begin_a_secret_is_not_held_back() {
        assert_eq!(Mask::new(vec![b"sk-123".to_vec()]).next(b"data: sk\n\n"), b"data: sk\n\n");
    }
}
