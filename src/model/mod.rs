//! The model: its configuration, and the plan that both back ends follow.

pub(crate) mod attention;
mod channel;
pub mod config;
pub(crate) mod features;
pub(crate) mod halving;
pub(crate) mod normalization;
pub(crate) mod orientation;
pub(crate) mod plan;
pub(crate) mod prior;
pub(crate) mod readout;
pub(crate) mod reduction;
pub(crate) mod taps;
mod tone;

pub use channel::{Channel, PerChannel};
