//! The `diffmem` command.

/// For libgit2 too. glibc's allocator would keep, on each thread, the most that a repack has ever needed there.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default it keeps freed memory for seconds, so that one large job's peak adds to the next one's.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "mimalloc's options have no safe interface")]
fn return_memory_soon() {
    const MILLISECONDS: std::ffi::c_long = 25;
    // SAFETY: no other thread has started yet.
    unsafe { libmimalloc_sys::mi_option_set_default(libmimalloc_sys::mi_option_purge_delay, MILLISECONDS) }
}

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    return_memory_soon();
    diffmem::run_command_line()
}
