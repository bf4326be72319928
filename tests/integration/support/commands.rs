//! Running `diffmem` commands for the user `ada`.

use std::fs;
use std::process::Stdio;

use super::{App, Value};

/// Whether it succeeded, and all that it printed. In the line, `␣` is a space within a word.
pub fn run(app: &App, line: &str) -> (bool, String) {
    let output = app
        .command()
        .env("USER_ID", "ada")
        .args(line.split(' ').map(|word| word.replace('␣', " ")))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

pub fn ok(app: &App, line: &str) -> String {
    let (succeeded, printed) = run(app, line);
    assert!(succeeded, "{line}: {printed}");
    printed
}

pub fn json_of(app: &App, line: &str) -> Value {
    serde_json::from_str(&ok(app, &format!("{line} --json"))).unwrap()
}

pub fn write(app: &App, name: &str, content: impl AsRef<[u8]>) {
    let path = app.folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
