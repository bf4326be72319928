//! What a server needs beside its memories: jobs, the backup, tokens and Redis. None of it knows what a fact is.

pub mod accounts;
pub mod backup;
pub mod jobs;
pub mod redis;
