//! Entity names: when two are the same, and the file that each gets.

use unicode_normalization::UnicodeNormalization;

use crate::base::text;

const MAX_STEM_BYTES: usize = 100;

/// Equal for names that differ only in case, spacing or an abbreviation's dot. `C++` and `C#` stay apart.
pub fn name_key(name: &str) -> String {
    let name = text::one_line(name).nfc().collect::<String>().to_lowercase().replace(". ", " ");
    match name.trim_end_matches('.') {
        "" => name,
        trimmed => trimmed.to_owned(),
    }
}

/// The name with its punctuation left out, and with it read as spaces. Symbols and a number's own marks stay.
pub fn spellings(name: &str) -> [String; 2] {
    let letters: Vec<char> = name_key(name).chars().collect();
    let is_punctuation = |at: usize| {
        let in_number = at > 0
            && letters[at - 1].is_numeric()
            && letters.get(at + 1).is_some_and(|next| next.is_numeric());
        ".,:;!?-–—_'’‘\"“”()".contains(letters[at]) && !in_number
    };
    ["", " "].map(|mark| {
        let parts = (0..letters.len())
            .map(|at| if is_punctuation(at) { mark.to_owned() } else { letters[at].to_string() });
        text::one_line(&parts.collect::<String>())
    })
}

/// The plainer stem of a topic that is split off from another file: its words, joined by `_`.
pub fn context_stem(name: &str) -> String {
    file_stem(&name.split(|c| !text::is_word_char(c)).collect::<Vec<_>>().join(" "))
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
    fn only_case_and_punctuation_make_names_the_same() {
        let is_same = |a, b| spellings(a).iter().zip(&spellings(b)).any(|(a, b)| a == b);
        for (a, b) in [("J.R. O'Brien", "jr obrien"), ("Ann-Marie", "ann_marie"), ("Acme, Inc.", "ACME Inc")]
        {
            assert!(is_same(a, b), "{a}");
        }
        for (a, b) in [("C++", "C#"), ("Model 1.5", "Model 15"), ("René", "Rene"), ("Al An", "Alan")] {
            assert!(!is_same(a, b), "{a}");
        }
    }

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
