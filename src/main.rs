//! The `diffmem` command.

fn main() -> std::process::ExitCode {
    diffmem::run_command_line()
}
