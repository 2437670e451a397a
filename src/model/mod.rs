//! The model: its configuration, and the plan that both back ends follow.

mod channel;
pub mod config;

pub use channel::{Channel, PerChannel};
