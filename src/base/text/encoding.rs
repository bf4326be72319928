//! Turning bytes into text. Nothing else in the program knows of encodings or byte order marks.

use encoding_rs::{DecoderResult, Encoding, UTF_8, WINDOWS_1252};

/// Where some bytes stop being text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("is not {encoding} text at line {line}")]
pub struct NotText {
    encoding: &'static str,
    line: usize,
}

/// The encoding that has this label in the WHATWG standard.
pub fn named(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or("no encoding has that name")
}

/// Reads UTF-8, or UTF-16 with a byte order mark. The mark is no part of the text.
pub fn read(bytes: &[u8]) -> Result<String, NotText> {
    read_as(bytes, UTF_8)
}

/// A byte order mark overrules the encoding. A NUL is refused: only binary files and unmarked UTF-16 have one.
pub fn read_as(bytes: &[u8], encoding: &'static Encoding) -> Result<String, NotText> {
    let mut decoder = encoding.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
    let end = text.find('\0').unwrap_or(text.len());
    if result == DecoderResult::InputEmpty && end == text.len() {
        text.shrink_to_fit();
        return Ok(text);
    }
    Err(NotText { encoding: decoder.encoding().name(), line: 1 + text[..end].matches('\n').count() })
}

/// The same for a file that is too large to hold. UTF-8 is passed on unchecked.
pub fn reader(bytes: impl std::io::Read, encoding: &'static Encoding) -> impl std::io::Read {
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding).filter(|it| *it != UTF_8)).bom_override(true).utf8_passthru(true);
    builder.strip_bom(true).build(bytes)
}

/// A person's file as it is to be stored: UTF-8 byte for byte, and UTF-16 as UTF-8.
pub fn to_utf8(bytes: &[u8]) -> Result<Vec<u8>, NotText> {
    let text = read(bytes)?;
    Ok(if str::from_utf8(bytes).is_ok() { bytes.to_vec() } else { text.into_bytes() })
}

/// Reads a file of a user's history, where DiffMem and version 0.5.0 also stored Windows-1252.
///
/// Commits never change, so those files must stay readable, and erasable, after the newest has been migrated.
/// This is for nothing that is on its way in.
pub fn read_history(bytes: &[u8]) -> String {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed || encoding != UTF_8 {
        return text.into_owned();
    }
    let mark = Encoding::for_bom(bytes).map_or(0, |(_, length)| length);
    let chunks = || bytes[mark..].utf8_chunks();
    let strays: usize = chunks().map(|chunk| chunk.invalid().len()).sum();
    let sound = chunks().flat_map(|chunk| chunk.valid().chars()).filter(|c| !c.is_ascii()).count();
    if mark == 0 && strays > sound {
        return WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned();
    }
    // UTF-8 with stray bytes in it, which they stored too.
    let mut text = String::new();
    for chunk in chunks() {
        text.push_str(chunk.valid());
        text.push_str(&WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_that_are_not_text_are_refused_with_their_line() {
        let refusal = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
        assert_eq!(refusal(b"Z\xc3\xbcrich \xef\xbf\xbd\r\n\r\ncaf\xe9\n"), "is not UTF-8 text at line 3");
        assert_eq!(refusal(b"one\ncut in the mid\xc3"), "is not UTF-8 text at line 2");
        assert_eq!(refusal(b"a\0\n\0"), "is not UTF-8 text at line 1");
        assert_eq!(refusal(b"\xff\xfea\0\n\0\x00\xd8b\0"), "is not UTF-16LE text at line 2");
    }

    #[test]
    fn a_byte_order_mark_is_no_part_of_the_text() {
        for bytes in [&b"\xef\xbb\xbfn\xc3\xa9"[..], b"\xff\xfen\0\xe9\0", b"\xfe\xff\0n\0\xe9"] {
            assert_eq!(read(bytes).unwrap(), "né");
            assert_eq!(read_history(bytes), "né");
        }
    }

    #[test]
    fn history_reads_as_it_was_meant() {
        assert_eq!(read_history(b"\x84Gru\xdf\x93 aus Z\xfcrich"), "„Gruß“ aus Zürich");
        assert_eq!(read_history(b"Z\xc3\xbcrich, caf\xe9"), "Zürich, café");
    }
}
