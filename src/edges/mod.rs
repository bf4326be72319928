//! The ways in: HTTP with its web page, MCP, the command line and the terminal chat.

pub mod chat;
pub mod cli;
pub mod client;
pub mod http;
pub mod mcp;
mod owner;
mod proxy;
