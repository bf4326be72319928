//! The `diffmem` command.

/// For libgit2 too. glibc's allocator would keep, on each thread, the most that a repack has ever needed there.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    diffmem::run_command_line()
}
