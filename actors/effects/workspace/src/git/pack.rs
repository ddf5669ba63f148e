//! Writes Git's pack format, without deltas, so that one `git` process can store any number of objects.

use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::object::Hasher;
use super::{Format, Id, Kind};
use crate::limits::{CHUNK_BYTES, MIB};

/// A larger pack moves to a file, and a larger object is compressed straight into the pack.
const IN_MEMORY_BYTES: u64 = 8 * MIB;

/// A pack that several threads may add to.
pub(crate) struct Pack {
    format: Format,
    pub(super) objects: usize,
    output: Mutex<Hashed<SpooledTempFile>>,
}

impl Pack {
    /// Exactly `objects` objects must be added.
    pub(crate) fn new(format: Format, objects: usize, spool_dir: &Path) -> io::Result<Self> {
        let spool = tempfile::spooled_tempfile_in(IN_MEMORY_BYTES as usize, spool_dir);
        let mut output = Hashed { inner: spool, hasher: format.hasher() };
        output.write_all(b"PACK\0\0\0\x02")?;
        output.write_all(&u32::try_from(objects).map_err(io::Error::other)?.to_be_bytes())?;
        Ok(Self { format, objects, output: Mutex::new(output) })
    }

    pub(crate) fn writer(&self) -> Writer<'_> {
        Writer { pack: self, encoder: ZlibEncoder::new(Vec::new(), Compression::fast()) }
    }

    pub(crate) fn finish(self) -> io::Result<BufReader<SpooledTempFile>> {
        let Hashed { mut inner, hasher } = self.output.into_inner();
        inner.write_all(hasher.finish().as_bytes())?;
        inner.rewind()?;
        Ok(BufReader::with_capacity(CHUNK_BYTES, inner))
    }
}

/// One thread's way into a pack. It reuses its compressor, which costs more to make than to run.
pub(crate) struct Writer<'a> {
    pack: &'a Pack,
    encoder: ZlibEncoder<Vec<u8>>,
}

impl Writer<'_> {
    /// Returns the id of what was really read. Unless that is the one expected, discard the pack.
    pub(crate) fn add(&mut self, kind: Kind, size: u64, content: impl Read) -> io::Result<Id> {
        let mut content = content.take(size);
        let hasher = self.pack.format.object_hasher(kind, size);
        if size > IN_MEMORY_BYTES {
            let mut output = self.pack.output.lock();
            output.write_all(&header(kind, size))?;
            let mut sink = Hashed { inner: ZlibEncoder::new(&mut *output, Compression::fast()), hasher };
            io::copy(&mut content, &mut sink)?;
            sink.inner.finish()?;
            return Ok(sink.hasher.finish());
        }
        *self.encoder.get_mut() = header(kind, size);
        let mut sink = Hashed { inner: &mut self.encoder, hasher };
        io::copy(&mut content, &mut sink)?;
        let entry = sink.inner.reset(Vec::new())?;
        self.pack.output.lock().write_all(&entry)?;
        Ok(sink.hasher.finish())
    }
}

/// The kind and the low four bits of the size, then seven bits a byte. A high bit means "more".
fn header(kind: Kind, size: u64) -> Vec<u8> {
    let mut header = Vec::new();
    let mut byte = (kind as u8) << 4 | (size & 0x0F) as u8;
    let mut rest = size >> 4;
    while rest > 0 {
        header.push(byte | 0x80);
        byte = (rest & 0x7F) as u8;
        rest >>= 7;
    }
    header.push(byte);
    header
}

/// A writer that hashes what passes through it.
pub(crate) struct Hashed<W> {
    pub(crate) inner: W,
    pub(crate) hasher: Hasher,
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
