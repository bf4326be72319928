//! Faults in the real server's system calls, through a preloaded library that reads its plan from a shared file.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;

use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// That one call fails.
    Error = 1,
    /// The process is killed before the call.
    Kill = 2,
    /// From that call on, the disk is full.
    Full = 3,
}

pub struct Faults {
    paths: [String; 2],
    plan: File,
    _folder: TempDir,
}

impl Faults {
    pub fn build() -> Self {
        let folder = TempDir::new().unwrap();
        let paths = ["faults.so", "plan"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/support/faults.c");
        let built = Command::new("cc").args(["-shared", "-fPIC", "-o", &paths[0], source, "-ldl"]).status();
        assert!(built.unwrap().success());
        let plan = File::create_new(&paths[1]).unwrap();
        plan.set_len(8).unwrap();
        Self { paths, plan, _folder: folder }
    }

    pub fn settings(&self) -> [(&str, &str); 2] {
        [("LD_PRELOAD", &self.paths[0]), ("FAULT_PLAN", &self.paths[1])]
    }

    /// At the `step`th call from now that changes the disk.
    pub fn arm(&self, fault: Fault, step: i32) {
        self.plan.write_all_at(&step.to_ne_bytes(), 4).unwrap();
        self.plan.write_all_at(&(fault as i32).to_ne_bytes(), 0).unwrap();
    }

    /// Gives whether the fault had struck.
    pub fn disarm(&self) -> bool {
        let mut left = [0; 4];
        self.plan.write_all_at(&[0; 4], 0).and_then(|()| self.plan.read_exact_at(&mut left, 4)).unwrap();
        i32::from_ne_bytes(left) <= 0
    }
}
