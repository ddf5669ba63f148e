//! Standard input and output as lines. No input, however long or broken, ends them.

use std::io;

use agent_client_protocol::Lines;
use futures_util::{Sink, Stream, sink, stream};
use marina_engine::base::limits;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Stdin, Stdout};

/// The longest command, with room for JSON's escapes.
const MESSAGE_BYTES: u64 = 4 * limits::COMMAND_BYTES as u64;
/// This text stands for a line that is too long or not UTF-8, and gets the same answer as any that is not JSON.
const UNREADABLE: &str = "unreadable";

pub(super) fn lines()
-> Lines<impl Sink<String, Error = io::Error> + Send, impl Stream<Item = io::Result<String>> + Send> {
    let outgoing = sink::unfold(tokio::io::stdout(), write);
    Lines::new(outgoing, stream::try_unfold(BufReader::new(tokio::io::stdin()), read))
}

async fn write(mut output: Stdout, line: String) -> io::Result<Stdout> {
    output.write_all((line + "\n").as_bytes()).await?;
    output.flush().await.map(|()| output)
}

async fn read(mut input: BufReader<Stdin>) -> io::Result<Option<(String, BufReader<Stdin>)>> {
    let mut is_cut = false;
    loop {
        let mut bytes = Vec::new();
        let count = (&mut input).take(MESSAGE_BYTES).read_until(b'\n', &mut bytes).await?;
        if count == 0 {
            return Ok(None);
        } else if count as u64 == MESSAGE_BYTES && !bytes.ends_with(b"\n") {
            is_cut = true;
        } else if is_cut || !bytes.trim_ascii().is_empty() {
            let line = String::from_utf8(bytes).ok().filter(|_| !is_cut);
            return Ok(Some((line.unwrap_or(UNREADABLE.to_owned()), input)));
        }
    }
}
