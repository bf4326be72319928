//! Telling a file that is still being saved from one that has been.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// How long a file must have been still. A write waits this out.
const SETTLES_AFTER: Duration = Duration::from_secs(1);
/// The same for a file that looks as if its save had stopped halfway. Nothing waits for that.
const HALF_SAVED_SETTLES_AFTER: Duration = Duration::from_secs(10);

pub(super) enum Saving {
    Finished,
    /// It is finished if it stays still for this much longer.
    Recent(Duration),
    Unfinished,
}

/// For a file that held `old` and now holds `new`. Ask after reading it, so that a change in between shows.
pub(super) fn of_changed(root: &Path, file: &Path, old: &[u8], new: &[u8]) -> Saving {
    let Some(age) = age(file) else { return Saving::Recent(SETTLES_AFTER) };
    if is_open_for_writing(root, file) || (is_cut_short(old, new) && age < HALF_SAVED_SETTLES_AFTER) {
        return Saving::Unfinished;
    }
    of_age(age)
}

/// A file that is gone has no times, but its going changed the nearest folder that is left.
pub(super) fn of_missing(file: &Path) -> Saving {
    if is_renamed_aside(file) {
        return Saving::Unfinished;
    }
    file.ancestors().find_map(age).map_or(Saving::Finished, of_age)
}

fn of_age(age: Duration) -> Saving {
    SETTLES_AFTER.checked_sub(age).map_or(Saving::Finished, Saving::Recent)
}

/// Whether it has lost its end: it stops inside a line, or is the old text without two lines or more.
fn is_cut_short(old: &[u8], new: &[u8]) -> bool {
    let lost = old.strip_prefix(new).unwrap_or_default();
    let stops_inside_a_line = new.len() < old.len() && !new.ends_with(b"\n");
    new.is_empty() || stops_inside_a_line || lost.trim_ascii().contains(&b'\n')
}

/// Whether an editor has just moved the file to a name such as `jo.md~`, or is writing one such as `.jo.md.tmp`.
pub(super) fn is_renamed_aside(file: &Path) -> bool {
    let Some((folder, name)) = file.parent().zip(file.file_name()) else { return false };
    let name = name.to_string_lossy();
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        let other = entry.file_name().to_string_lossy().into_owned();
        let is_its_copy = other.contains(&*name) && !other.ends_with(".md");
        is_its_copy && age(&entry.path()).is_some_and(|age| age < HALF_SAVED_SETTLES_AFTER)
    })
}

/// Whether any process has the file open to write it. Only Linux can tell.
pub(super) fn is_open_for_writing(root: &Path, file: &Path) -> bool {
    // A network file system may refuse every lease, also on the link to git, which nobody writes.
    refuses_a_read_lease(file) && !refuses_a_read_lease(&root.join(".git"))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "leases have no safe interface")]
fn refuses_a_read_lease(path: &Path) -> bool {
    use std::os::fd::AsRawFd;

    /// The libc crate lacks it for most targets.
    const F_SETSIG: libc::c_int = 10;
    let Ok(file) = fs::File::open(path) else { return false };
    let descriptor = file.as_raw_fd();
    // SAFETY: the descriptor is open until `file` is dropped, and these commands take plain integers.
    unsafe {
        // A writer that comes during the lease raises a signal. SIGURG is ignored, and the default would end us.
        if libc::fcntl(descriptor, F_SETSIG, libc::SIGURG) != 0 {
            return false;
        }
        if libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            return std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN);
        }
        libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_UNLCK);
    }
    false
}

#[cfg(not(target_os = "linux"))]
fn refuses_a_read_lease(_: &Path) -> bool {
    false
}

fn age(path: &Path) -> Option<Duration> {
    Some(changed_at(&fs::symlink_metadata(path).ok()?).elapsed().unwrap_or_default())
}

/// On Unix this is the inode's change time, which copying a file with its old date still moves.
pub(super) fn changed_at(file: &Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
    }
    #[cfg(not(unix))]
    file.modified().unwrap_or_else(|_| SystemTime::now())
}
