//! Entity names: when two are the same, and the file that each gets.

use unicode_normalization::UnicodeNormalization;

use crate::text;

const MAX_STEM_BYTES: usize = 100;

/// Equal for names that differ only in case, spacing or an abbreviation's dot. `C++` and `C#` stay apart.
pub fn name_key(name: &str) -> String {
    let name = text::one_line(name).nfc().collect::<String>().to_lowercase().replace(". ", " ");
    match name.trim_end_matches('.') {
        "" => name,
        trimmed => trimmed.to_owned(),
    }
}

/// A file stem that every common file system, and a wikilink, can hold.
pub fn file_stem(name: &str) -> String {
    let unsafe_char = |c: char| " /\\:*?\"<>|#^[]".contains(c);
    let mut stem = name_key(name).replace('.', "").replace(unsafe_char, "_");
    stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
    let is_device =
        matches!(stem.as_bytes(), [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9'])
            || ["con", "prn", "aux", "nul"].contains(&stem.as_str());
    if is_device || stem.is_empty() { format!("{stem}_") } else { stem }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_are_portable() {
        for (name, stem) in [
            ("Dr. Søren Halvmåne", "dr_søren_halvmåne"),
            ("Marit's Cabin (Lyngen)", "marit's_cabin_(lyngen)"),
            ("../../etc/passwd", "__etc_passwd"),
            ("CON", "con_"),
            ("..", "_"),
        ] {
            assert_eq!(file_stem(name), stem);
        }
    }
}
