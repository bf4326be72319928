//! Moving work off the async threads, and locking.

use std::any::Any;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::error::{Error, Result};

tokio::task_local! {
    /// A value that goes with a task, and with the work that the task hands to other threads.
    static CONTEXT: Option<Arc<dyn Any + Send + Sync>>;
}

/// Runs git, SQLite or heavy computation off the async threads. A panic fails that operation alone.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    joined(tokio::task::spawn_blocking(with_this_context(work))).await
}

/// As [`blocking`], on threads that give way to reads when the processors are busy.
pub async fn yielding<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    // A thread cannot take its priority back, so these have a pool of their own.
    static POOL: LazyLock<std::io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        // Elsewhere it would hold for the whole process.
        #[cfg(target_os = "linux")]
        builder.on_thread_start(|| _ = rustix::process::nice(10));
        builder.build()
    });
    let pool = POOL.as_ref().map_err(|cause| Error::Internal(cause.to_string()))?;
    joined(pool.spawn_blocking(with_this_context(work))).await
}

/// The result of a spawned task, with a panic turned into an error.
pub async fn joined<T>(task: tokio::task::JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|cause| Error::Internal(cause.to_string()))?
}

/// Locks a mutex even after a panic: each of ours guards data that is valid between any two statements.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` with a value that [`context`] finds, on whichever thread it is asked.
#[cfg(feature = "cluster")]
pub async fn with_context<T>(value: impl Any + Send + Sync, work: impl Future<Output = T>) -> T {
    CONTEXT.scope(Some(Arc::new(value)), work).await
}

#[cfg(feature = "cluster")]
pub fn context<T: Any + Send + Sync>() -> Option<Arc<T>> {
    CONTEXT.try_with(Clone::clone).ok().flatten()?.downcast().ok()
}

fn with_this_context<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let context = CONTEXT.try_with(Clone::clone).ok().flatten();
    move || CONTEXT.sync_scope(context, work)
}
