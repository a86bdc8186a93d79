//! The file that holds a record: a JSON list of messages, one message to a line, or one result alone.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use regex::bytes::Regex;
use serde::Deserialize;

use crate::source::syntax::text;

const MAX_BYTES: usize = 256 << 20;

pub struct RecordFile {
    bytes: Vec<u8>,
    /// Which is about when the run ended.
    pub written_at: Option<Timestamp>,
}

impl RecordFile {
    /// `None` if there is no such file. `-` is standard input.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        if path == "-" {
            return Self::read(std::io::stdin().lock(), None).context("cannot read the record").map(Some);
        }
        let read = |file: File| {
            let metadata = file.metadata()?;
            within_limit(metadata.len())?;
            Self::read(file, metadata.modified().ok().and_then(|time| time.try_into().ok())).map(Some)
        };
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => file
                .map_err(Into::into)
                .and_then(read)
                .with_context(|| format!("cannot read the record {}", path.display())),
        }
    }

    pub fn read(source: impl Read, written_at: Option<Timestamp>) -> Result<Self> {
        // A buffer that grew would be held twice while it is copied. Pages that are not written cost nothing.
        let mut bytes = Vec::with_capacity(MAX_BYTES + 2);
        source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        within_limit(bytes.len() as u64)?;
        // PowerShell's `>` writes UTF-16.
        if text::is_utf16(&bytes) {
            bytes = text::decode(&bytes).into_bytes();
        }
        Ok(Self { bytes, written_at })
    }

    /// Whether it holds no more than `[]`.
    pub fn is_empty(&self) -> bool {
        after_punctuation(self.contents()).is_empty()
    }

    /// Whether it starts as a record does, which is all that shows of one that is cut in its first message.
    pub fn opens_a_message(&self) -> bool {
        let opening = Regex::new(r#"(?-u)^\{\s*"type":\s*"system",\s*"subtype":"#).expect("valid");
        opening.is_match(after_punctuation(self.contents()))
    }

    fn contents(&self) -> &[u8] {
        self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes)
    }

    /// Each object that is not inside another. Other lines, such as standard error's, are passed over.
    pub fn objects<'a, T: Deserialize<'a>>(&'a self) -> impl Iterator<Item = T> {
        let mut rest = self.contents();
        std::iter::from_fn(move || {
            loop {
                rest = after_punctuation(rest);
                let mut bad_lines = 1;
                if *rest.first()? == b'{' {
                    let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
                    match values.next()? {
                        Ok(object) => {
                            rest = &rest[values.byte_offset()..];
                            return Some(object);
                        }
                        Err(error) if error.is_eof() => return None,
                        Err(error) => bad_lines = error.line().max(2) - 1,
                    }
                }
                rest = &rest[memchr::memchr_iter(b'\n', rest).nth(bad_lines - 1)?..];
            }
        })
    }
}

fn after_punctuation(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|byte| byte.is_ascii_whitespace() || b"[],".contains(byte)).count()..]
}

fn within_limit(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_BYTES as u64, "it is larger than {} MiB, which is past the limit", MAX_BYTES >> 20);
    Ok(())
}
