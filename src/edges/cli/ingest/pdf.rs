//! The text of a PDF file. It is read in a process of its own, since a damaged one can crash or stall the library.

use std::io::{Read, Seek, Write};
use std::process::Command;

use super::reading::Outcome;

const CPU_SECONDS: u64 = 60;

pub fn text(pdf: &[u8]) -> Outcome<String> {
    let run = || {
        let mut input = tempfile::tempfile()?;
        input.write_all(pdf)?;
        input.rewind()?;
        Command::new(std::env::current_exe()?).args(["pdf-text"]).stdin(input).output()
    };
    let output = run().map_err(|cause| cause.to_string())?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).replace('\0', ""));
    }
    let printed = String::from_utf8_lossy(&output.stderr);
    let why = printed.lines().rev().find_map(|line| line.strip_prefix("diffmem: "));
    Err(format!("cannot be read as a PDF file ({})", why.unwrap_or("it is damaged, or too complex")))
}

/// What that process does.
pub fn text_of_standard_input() -> Outcome<String> {
    #[cfg(unix)]
    for (resource, limit) in [(rlimit::Resource::CPU, CPU_SECONDS), (rlimit::Resource::CORE, 0)] {
        // A lower limit may be in force already.
        let _ = resource.set(limit, limit);
    }
    let mut pdf = Vec::new();
    std::io::stdin().read_to_end(&mut pdf).map_err(|cause| cause.to_string())?;
    pdf_extract::extract_text_from_mem(&pdf).map_err(|cause| cause.to_string())
}
